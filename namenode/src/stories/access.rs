use super::sim::*;

fn alices_file() -> Sim {
    let mut sim = Sim::with_datanodes(1);
    sim.mkdirs("/d");
    sim.call(SetOwner { path: path("/d"), owner: Some("alice".to_owned()), group: Some("staff".to_owned()) });
    sim.user = "alice";
    sim.write("/d/s", 7);
    sim.call(SetPermission { path: path("/d/s"), mode: 0o640 });
    sim
}

fn setfacl(sim: &mut Sim, name: &str, list: &str) -> Result<()> {
    sim.try_call(ChangeAcl { path: path(name), change: AclChange::Modify(AclEntry::parse_list(list, true)?) })
}

fn getfacl(sim: &mut Sim, name: &str) -> String {
    let status = sim.call(GetAclStatus { path: path(name) });
    status.entries.iter().fold(mode_symbol(status.mode), |text, entry| format!("{text} {entry}"))
}

#[test]
fn a_refusal_is_worded_as_in_hdfs() {
    let mut sim = alices_file();
    sim.user = "bob";
    let denied = sim.locate("/d/s").unwrap_err().message;
    assert_eq!(denied, "Permission denied: user=bob, access=READ, inode=\"/d/s\":alice:staff:-rw-r-----");
    assert_eq!(kind(sim.delete("/d/s")), ErrorKind::PermissionDenied);
    assert_eq!(kind(sim.try_call(SetPermission { path: path("/d/s"), mode: 0o777 })), ErrorKind::PermissionDenied);
    let listing = sim.call(GetListing { path: path("/d"), start_after: String::new(), with_locations: true });
    assert_eq!(listing.entries[0].locations.as_ref().unwrap().blocks[0].token, Default::default());
}

#[test]
fn an_acl_lets_one_user_in_as_far_as_its_mask_allows() {
    let mut sim = alices_file();
    setfacl(&mut sim, "/d/s", "user:bob:rw-").unwrap();
    assert_eq!(getfacl(&mut sim, "/d/s"), "rw-rw---- user:bob:rw- group::r--");
    sim.call(SetPermission { path: path("/d/s"), mode: 0o640 });
    sim.user = "bob";
    sim.locate("/d/s").unwrap();
    assert_eq!(kind(sim.try_call(CheckAccess { path: path("/d/s"), access: WRITE })), ErrorKind::PermissionDenied);
    sim.user = "alice";
    assert_eq!(kind(setfacl(&mut sim, "/d/s", "default:user:bob:r--")), ErrorKind::InvalidAcl);
    sim.call(ChangeAcl { path: path("/d/s"), change: AclChange::RemoveAll });
    assert_eq!(getfacl(&mut sim, "/d/s"), "rw-r-----");
}

#[test]
fn a_default_acl_is_handed_down_in_place_of_the_umask() {
    let mut sim = alices_file();
    setfacl(&mut sim, "/d", "default:group:bobs:rwx").unwrap();
    sim.write("/d/sub/new", 1);
    assert_eq!(getfacl(&mut sim, "/d/sub/new"), "rw-rw-r-- group::r-x group:bobs:rwx");
    sim.user = "bob";
    sim.append("/d/sub/new", 1);
}

#[test]
fn in_a_sticky_folder_only_the_owner_removes_a_file() {
    let mut sim = alices_file();
    sim.call(SetPermission { path: path("/d"), mode: 0o1777 });
    sim.user = "bob";
    assert!(sim.delete("/d/s").unwrap_err().message.starts_with("Permission denied by sticky bit"));
    sim.write("/d/sub/file", 1);
    assert_eq!(sim.status("/d/sub").unwrap().mode, 0o777, "a folder that is made on the way is not sticky");
    sim.write("/d/own", 1);
    assert_eq!(kind(sim.rename("/d/own", "/d/s", RenameMode::Overwrite)), ErrorKind::PermissionDenied);
    assert_eq!(sim.delete("/d/own"), Ok(true));
}

#[test]
fn extended_attributes_last_and_trusted_ones_are_the_superusers() {
    let mut sim = alices_file();
    let set = |name: &str| SetXAttr {
        path: path("/d/s"),
        xattr: XAttr { name: name.to_owned(), value: vec![7; 16000] },
        may_create: true,
        may_replace: false,
    };
    sim.call(set("USER.course"));
    assert_eq!(kind(sim.try_call(set("user.course"))), ErrorKind::Io);
    assert_eq!(kind(sim.try_call(set("trusted.mark"))), ErrorKind::PermissionDenied);
    sim.user = "root";
    sim.call(set("trusted.mark"));
    sim.restart();
    sim.user = "alice";
    assert_eq!(sim.call(ListXAttrs { path: path("/d/s") }), ["user.course"]);
}

#[test]
fn quotas_count_the_folder_itself_and_whole_blocks_being_written() {
    let mut sim = Sim::with_datanodes(3);
    sim.write("/q/first", 4);
    sim.write("/outside", 10);
    sim.call(SetQuota { path: path("/q"), names: QuotaChange::Set(2), space: QuotaChange::Set(40) });
    assert_eq!(
        sim.try_call(Mkdirs::new(path("/q/second"))).unwrap_err().message,
        "The NameSpace quota (directories and files) of directory /q is exceeded: quota=2 file count=3"
    );
    assert_eq!(sim.rename("/q/first", "/q/renamed", RenameMode::Exact), Ok(true));
    sim.call(SetQuota { path: path("/q"), names: QuotaChange::Clear, space: QuotaChange::Keep });
    let add = AddBlock { file: sim.create("/q/second"), previous: None, hints: PlacementHints::default() };
    assert_eq!(kind(sim.try_call(add)), ErrorKind::SpaceQuotaExceeded);
    assert_eq!(kind(sim.rename("/outside", "/q/in", RenameMode::Exact)), ErrorKind::SpaceQuotaExceeded);
    let more = SetReplication { path: path("/q/renamed"), replication: 11 };
    assert_eq!(kind(sim.try_call(more)), ErrorKind::SpaceQuotaExceeded);
}
