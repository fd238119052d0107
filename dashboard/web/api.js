// The master's JSON calls and WebHDFS, and the parts of their replies that the page reads.

/** @typedef {{map: number, reduce: number}} Slots */
/** @typedef {{worker: string, slots: Slots, busy: Slots}} Tracker */
/**
 * @typedef {object} DataNode
 * @property {{id: string, rack: string}} node
 * @property {boolean} alive
 * @property {string} service
 * @property {{used_bytes: number}} storage
 * @property {number} replica_count
 * @property {number} last_heard_ms
 */
/**
 * @typedef {object} ClusterReport
 * @property {DataNode[]} nodes
 * @property {string | null} safe_mode
 * @property {number} files
 * @property {number} blocks
 * @property {number} under_replicated_blocks
 * @property {number} missing_blocks
 */
/**
 * @typedef {object} FileStatus
 * @property {string} path
 * @property {boolean} is_folder
 * @property {number} length
 * @property {number} replication
 * @property {number} block_size
 * @property {number} modified_ms
 * @property {string} owner
 * @property {number} child_count
 */
/** @typedef {{block: {id: number}, live: string[], leaving: string[], corrupt: string[]}} BlockHealth */
/** @typedef {{entries: {status: FileStatus, blocks: BlockHealth[]}[], resume_after: string | null}} Inspection */
/** @typedef {{index: number, offset: number, length: number, workers: string[]}} Block */
/** @typedef {{before: string, after: string, reads: {block: number, bytes: number, workers: string[]}[]}} Straddler */
/** @typedef {Block & {map: number, records_offset: number, records_length: number, straddler: Straddler | null}} Split */
/** @typedef {{compressed: boolean, block_count: number, split_count: number, blocks: Block[], splits: Split[]}} Layout */
/**
 * @typedef {object} JobSummary
 * @property {string} id
 * @property {string} name
 * @property {string} user
 * @property {string} state
 * @property {number} start_micros
 * @property {number | null} end_micros
 * @property {number} maps
 * @property {number} reduces
 * @property {number} maps_done
 * @property {number} reduces_done
 * @property {number} map_progress
 * @property {number} reduce_progress
 */
/**
 * @typedef {object} Attempt
 * @property {string} attempt
 * @property {string} worker
 * @property {string} rack
 * @property {string} state
 * @property {string | null} locality
 * @property {number} start_micros
 * @property {number | null} end_micros
 * @property {string} note
 */
/** @typedef {Record<string, Record<string, number>>} Counters */
/**
 * @typedef {object} JobReport
 * @property {JobSummary} summary
 * @property {{diagnosis: string | null, counters: Counters}} status
 * @property {Record<string, string>} settings
 * @property {Attempt[]} attempts
 */
/**
 * @typedef {object} Replies
 * @property {ClusterReport} GetClusterReport
 * @property {{superuser: string, block_size: number}} GetServerDefaults
 * @property {Tracker[]} ListTrackers
 * @property {string[]} ListLocalWorkers
 * @property {null} SwitchWorker
 * @property {Inspection} Inspect
 * @property {FileStatus | null} GetFileStatus
 * @property {{entries: FileStatus[], remaining: number}} GetListing
 * @property {null} Mkdirs
 * @property {boolean} Delete
 * @property {Layout} DescribeSplits
 * @property {JobSummary[]} ListJobs
 * @property {JobReport} GetJobReport
 * @property {{attempt: string, stdout: string, stderr: string}[]} GetLogs
 * @property {import("./replay.js").Replay} GetReplay
 */

let user = "";
let clockLead = 0;

/** Acts as the user who started the cluster, as its commands do. The gate has decided already who may come in. */
export async function signIn() {
  user ||= (await call("GetServerDefaults")).superuser;
}

/** The time on the master, to about a second, even if this computer's clock is wrong. */
export function masterNow() {
  return Date.now() + (Math.abs(clockLead) > 2000 ? clockLead : 0);
}

/**
 * @template {keyof Replies} Name
 * @param {Name} name
 * @param {object | null} message
 * @returns {Promise<Replies[Name]>}
 */
export async function call(name, message = null) {
  const headers = { "content-type": "application/json", "x-minidfs-user": encodeURIComponent(user) };
  const response = await send(`api/v1/${name}`, { method: "POST", headers, body: JSON.stringify(message) });
  clockLead = Date.parse(response.headers.get("date") ?? "") - Date.now();
  return response.json();
}

/**
 * @param {string} url
 * @param {RequestInit} [request]
 */
export async function send(url, request) {
  const response = await fetch(url, request);
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ message: response.statusText }));
  throw new Error((refusal.RemoteException ?? refusal).message);
}

/**
 * The address of an operation that moves a file's bytes. `data=true` saves WebHDFS's redirect.
 * @param {string} path
 * @param {Record<string, string>} parameters
 */
export function webhdfs(path, parameters) {
  const query = Object.entries({ ...parameters, "user.name": user, data: "true" });
  const pairs = query.map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  return `webhdfs/v1${path.split("/").map(encodeURIComponent).join("/")}?${pairs.join("&")}`;
}
