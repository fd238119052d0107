"""The dashboard and the offline replay in Chromium, and what other programs make of our DOT, SVG and metrics."""

import http.client
import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

ODD = "<script>\"'&中文"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "install Chromium, or name it in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A page that must log no error, and ask for nothing from another site."""
    context = browser.new_context(locale="en-US", viewport={"width": 1440, "height": 900})
    page = context.new_page()
    problems = []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    ours = ("http://127.0.0.1:", "file:", "data:")
    page.on("request", lambda request: request.url.startswith(ours) or problems.append(request.url))
    yield page
    context.close()
    assert problems == []


@pytest.fixture
def site(unstarted_cluster, page):
    """A cluster that misses a dead worker soon. The page leaves it before it stops."""
    unstarted_cluster.start("-D", "dfs.heartbeat.interval=200ms", "-D", "minidfs.worker.dead-after=3s")
    yield unstarted_cluster
    alerts = page.locator("#alert:visible").all_inner_texts()
    page.goto("about:blank")
    assert alerts == []


def visit(page, site, view, **query):
    page.goto(f"{site.status()['http']}/#/{view}?{urlencode(query)}")


def put(site, path, text, block_size="128m"):
    site.ok("-D", f"dfs.blocksize={block_size}", "-put", "-", path, input=text)


def count_words(site, output, *settings):
    site.ok("jar", "examples", "wordcount", *(f"-D{setting}" for setting in settings), "/in", output)
    return json.loads(site.ok("job", "status", "last", "--json"))["summary"]["id"]


def connect(site):
    return http.client.HTTPConnection(urlsplit(site.status()["http"]).netloc, timeout=120)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_killing_a_worker_shows_its_blocks_being_copied(page, site):
    put(site, "/in", "x" * 120, block_size=10)
    visit(page, site, "cluster")
    expect(page.locator(".rack")).to_have_count(2)
    expect(page.locator(".worker .chip")).to_have_count(36)

    button(page, "Kill worker1").click()
    worker = page.get_by_role("article", name="worker1")
    expect(worker.locator(".badge")).to_have_text("dead")
    expect(page.locator(".worker .chip.fresh").first).to_be_visible()
    expect(page.locator(".worker:not(.down) .chip")).to_have_count(36)

    button(page, "Start worker1").click()
    expect(worker.locator(".badge")).to_have_text("alive")
    assert all(worker["alive"] for worker in site.status()["workers"])


def test_a_file_with_an_odd_name_goes_up_comes_down_and_is_deleted(page, site):
    name, contents = f"<img src=x onerror=alert(1)> {ODD} 100% #?+,[a].txt", f"{ODD}\nsecond line\n"
    visit(page, site, "files")
    page.once("dialog", lambda dialog: dialog.accept(ODD))
    button(page, "New folder").click()
    page.get_by_role("link", name=ODD).first.click()
    expect(page.get_by_text("This folder is empty")).to_be_visible()
    page.get_by_label("Block size").select_option("16")
    upload = {"name": name, "mimeType": "text/plain", "buffer": contents.encode()}
    page.locator("[type=file]").set_input_files(upload)
    expect(page.get_by_role("link", name=name, exact=True)).to_be_visible()
    page.locator("[type=file]").set_input_files(upload | {"buffer": b"other"})
    expect(page.get_by_role("alert")).to_contain_text("exists already")

    page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator("pre")).to_have_text(contents)
    expect(page.locator(".piece.block")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes() == contents.encode()

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("This folder is empty")).to_be_visible()
    assert site.status()["files"] == 0


def test_the_slider_replans_the_splits(page, site):
    put(site, "/in", "alpha\nbravo\ncharlie\ndelta\n", block_size=8)
    visit(page, site, "files", path="/in")
    expect(page.locator("td code")).to_have_text(["bravo↵", "charlie↵", "delta↵"])
    expect(page.locator("td mark")).to_have_text(["avo↵", "lie↵", "a↵"])
    page.get_by_label("Split size in bytes").fill("12")
    expect(page.locator(".piece.owned")).to_have_text(["map 0", "map 1"])
    page.get_by_role("slider").press("End")
    expect(page.locator(".piece.split")).to_have_count(1)
    page.get_by_role("slider").press("Home")
    button(page, "Later").click()
    expect(page.get_by_text("13–24 / 26")).to_be_visible()


def step_to_the_first_spill(page):
    button(page, "Next").focus()
    for _ in range(2):
        page.keyboard.press("ArrowRight")
    expect(page.locator(".caption .record b").first).to_have_text(f"</script>{ODD}")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".caption")).to_contain_text("The buffer spills before it passes 80%")
    expect(page.locator(".buffer .level")).to_be_visible()
    expect(page.locator(".step:not(.ahead)")).to_have_count(3)


def test_a_job_is_replayed_in_the_dashboard_and_offline(page, site):
    put(site, "/in", f"</script>{ODD} a b a b c a b c d\n")
    job = count_words(site, "/out", "minidfs.combiner=false", "minidfs.task.sort.bytes=150", f"mapred.job.name={ODD}")
    visit(page, site, "jobs")
    page.get_by_role("link", name=ODD).click()
    step_to_the_first_spill(page)
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".timeline .NodeLocal")).to_have_count(1)
    page.get_by_role("link", name="Counters").click()
    expect(page.get_by_role("row", name="Map output records")).to_contain_text("10")

    svg = ElementTree.fromstring(site.ok("job", "trace", job, "--format", "svg"))
    assert f"</script>{ODD}" in "".join(svg.itertext())
    offline = site.folder / "job.html"
    offline.write_text(site.ok("job", "trace", job, "--format", "html", "--lang", "en"))
    page.goto(offline.as_uri())
    step_to_the_first_spill(page)
    button(page, "Play").click()
    expect(page.locator(".step:not(.ahead)")).to_have_count(5)


def test_two_jobs_are_set_side_by_side(page, site):
    put(site, "/in", "a\na b\na b c\n")
    jobs = [count_words(site, "/without", "minidfs.combiner=false"), count_words(site, "/with")]
    visit(page, site, "jobs")
    for job in jobs:
        page.get_by_role("checkbox", name=job).check()
    button(page, "Compare").click()
    expect(page.locator(".figure", has_text="Reduce input records").locator("b")).to_have_text(["6", "3"])
    expect(page.locator(".sides code")).to_have_text(["minidfs.combiner=false"])
    expect(page.locator(".flow")).to_have_count(2)


def test_a_failed_job_shows_what_its_task_printed(page, site):
    put(site, "/in", ODD)
    job = ["-input", "/in", "-output", "/out", "-mapper", "sh -c 'cat >&2; exit 1'"]
    assert site.run("streaming", "-Dmapred.map.max.attempts=1", "-Dmapred.map.tasks=1", *job).returncode != 0
    visit(page, site, "jobs")
    page.locator("td a").click()
    expect(page.locator(".flow")).to_contain_text("failed")
    page.get_by_role("link", name="Logs").click()
    expect(page.locator(".panel pre").first).to_contain_text(ODD)


def test_language_and_theme_are_remembered(page, site):
    visit(page, site, "jobs")
    button(page, "Dark").press("Enter")
    expect(button(page, "Light")).to_be_focused()
    button(page, "中文").press("Enter")
    page.reload()
    expect(page.get_by_text("还没有运行过作业。")).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 21, 29)")


def test_a_large_folder_is_shown_a_page_at_a_time(page, site):
    """`FOLDER_SIZE=100000` is worth a run with a release build."""
    count = int(os.environ.get("FOLDER_SIZE", "2500"))
    user = site.ok("-stat", "%u", "/").strip()

    def make(first):
        connection = connect(site)
        for number in range(first, count, 50):
            message = {"path": f"/big/{number:06}", "mode": 0o755, "umask": 0, "create_parents": True}
            connection.request("POST", "/api/v1/Mkdirs", json.dumps(message), {"x-minidfs-user": user})
            assert connection.getresponse().read() == b"null"

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(make, range(50)))
    visit(page, site, "files", path="/big")
    expect(page.get_by_text(f"{count:,} items")).to_be_visible()
    expect(page.locator("tbody tr")).to_have_count(200)
    page.get_by_role("link", name="Later").click()
    expect(page.locator("td a").first).to_have_text("000200")
    page.get_by_label("Names after").fill(f"{count - 3:06}")
    page.keyboard.press("Enter")
    expect(page.locator("td a")).to_have_text([f"{count - 2:06}", f"{count - 1:06}"])


def test_a_job_of_10_000_tasks_makes_a_small_page(page, site):
    """Running so many takes minutes, so the report of one real map is repeated."""
    put(site, "/in", "a\n")
    job = count_words(site, "/out")
    report = json.loads(site.ok("job", "status", job, "--json"))
    first = report["attempts"][0]
    report["summary"] |= {"maps": 10_000, "maps_done": 10_000, "end_micros": first["start_micros"] + 10**7}
    report["attempts"] = [
        first
        | {
            "attempt": re.sub(r"_m_\d+", f"_m_{index:06}", first["attempt"]),
            "worker": f"worker{index % 4}",
            "start_micros": first["start_micros"] + index * 1000,
            "end_micros": first["start_micros"] + index * 1000 + 7000,
        }
        for index in range(10_000)
    ]
    page.route("**/GetJobReport", lambda route: route.fulfill(json=report))
    for tab in ["timeline", "logs"]:
        visit(page, site, "job", id=job, tab=tab)
        expect(page.get_by_text(re.compile(r"^1–\d+ / 10,000$"))).to_be_visible()
        assert page.locator("*").count() < 2000


def test_only_planned_workers_can_be_switched(cluster):
    connection = connect(cluster)
    for name in ["master", "../master", "--help"]:
        message = json.dumps({"name": name, "on": False})
        connection.request("POST", "/api/v1/SwitchWorker", message, {"content-type": "application/json"})
        assert b"is not a worker" in connection.getresponse().read()


def test_prometheus_reads_the_metrics(cluster):
    put(cluster, "/in", "a b\n" * 5, block_size=4)
    count_words(cluster, "/out")
    connection = connect(cluster)
    connection.request("GET", "/metrics")
    families = text_string_to_metric_families(connection.getresponse().read().decode())
    samples = {family.name: family.samples for family in families}
    assert [sample.value for sample in samples["minidfs_blocks"]] == [6]
    assert sum(sample.value for sample in samples["minidfs_worker_replicas"]) == 18
    assert [sample.value for sample in samples["minidfs_worker_up"]] == [1, 1, 1, 1]
    assert {sample.labels["state"]: sample.value for sample in samples["minidfs_jobs"]}["succeeded"] == 1
