// What the server sends, as its OpenAPI file describes it.

/** A key, or its leading columns, each spelled as the key parameter takes it. */
type Key = string[];

interface Failure {
  error: string;
  code: string;
  needs?: ("force" | "discard_newer" | "release")[];
  commit?: Commit;
  refused_at?: number;
  would_drop?: Dropped;
}

interface Dropped { after: number; commits: Commit[]; complete: boolean }

interface Commit {
  version: number;
  write_id: string;
  operation: string;
  time: string;
  rows: number;
  bytes: number;
  held: boolean;
  metadata?: Record<string, string>;
  edition?: string;
  incremental?: Increment;
  written?: number;
  restored?: number;
  unchanged?: boolean;
  oldest_version?: number;
}

interface Increment { compared: boolean; added: number; changed: number; removed: number; unchanged: number; bytes: number; full_reason?: string }

interface Column { name: string; type: string; nullable: boolean }

interface Layer {
  write_id: string;
  partitioner: string;
  partitions: number;
  compression: string;
  block_size: number;
  files: number;
  rows: number;
  dead: number;
  bytes: number;
}

interface Status {
  name: string;
  group?: string;
  state: "opening" | "broken" | "serving" | "stale";
  problem?: Failure;
  read_problem?: Failure;
  pinned: boolean;
  staleness_seconds: number;
}

type Listed = Status & Partial<Commit>;

interface OpenTable extends Status, Commit {
  state: "serving" | "stale";
  table_id: string;
  followers: string[];
  columns: Column[];
  key: string[];
  partition_key: string[];
  layers: Layer[];
  streams?: Record<string, number | bigint>;
  stats: {
    swaps: number; cache_bytes?: number; cache_row_bytes?: number; cache_dir_bytes?: number; files: number; mirrored_files: number;
    tiers: Record<TierName, { last_error?: string }>;
  };
}

type Table = OpenTable | (Status & { state: "opening" | "broken"; followers: string[] });

interface Member { name: string; served?: Commit; current?: Commit; lags: boolean; lacks?: string }
interface Group { name: string; state: Status["state"]; problem?: Failure; edition?: string; tables: Member[] }

interface Outcome { commit: Commit; current?: Commit; dropped?: Dropped; serving?: string; not_served?: string }

interface HistoryPage { commits: Commit[]; current: Commit; rows_version: number; rollback_to?: number; next?: number }
interface Staged { writes: Commit[]; complete: boolean }

interface Change<T> { from: T; to: T }

interface Difference {
  from?: Commit;
  to: Commit;
  same_files: boolean;
  emptied?: string[];
  needs_force?: string[];
  unchecked?: string[];
  added?: Column[];
  removed?: Column[];
  changed?: Change<Column>[];
  order?: Change<string[]>;
  key?: Change<string[]>;
  partition_key?: Change<string[]>;
}

interface RowChanges { changes: { change: "added" | "changed" | "removed"; key: Key }[]; complete: boolean; problem?: string }

interface Timeline { start: string; step_seconds: number; seconds: number[]; versions: number[] }

type TierName = "mmap" | "memory" | "disk" | "shared" | "store";
interface Measure { hits: number; misses: number; requests: number; bytes: number; errors: number; p50: number; p99: number }
interface Tier { tier: TierName; total: Measure; steps: Measure[] }
interface Tiers extends Timeline { tiers: Tier[] }

interface HeatBin { key?: Key; partition: number }
interface Heat extends Timeline { reads: number[][]; bins: HeatBin[]; hashed: boolean }

interface Partition { layer: string; partition: number; files: number; rows: number; dead: number; bytes: number; first_key?: Key; last_key?: Key }
interface Partitions {
  layer: Layer;
  median_bytes: number;
  empty: number;
  per_bar: number;
  bars: Partition[];
  largest: Partition[];
  version: string;
  layers: Layer[];
  largest_of_all: Partition[];
}

interface Amount { entries: number; bytes: number; rows: number; row_bytes: number }
type Standing = "served" | "staged" | "retired";
type Holding = Record<Standing, Amount>;

interface Tally extends Holding { removable: Holding }

interface RedisReport extends Tally {
  unnamed: Amount;
  unused?: string;
  mapped: boolean;
  hidden?: boolean;
  sampled: number;
  exact: boolean;
  complete: boolean;
  idle?: (Tally & { from_seconds: number })[];
  no_idle?: string;
  no_row_sizes: boolean;
  used_bytes: number;
  limit_bytes: number;
  policy: string;
}

interface WarmResult { into: string; stored: number; present: number; skipped: number; fetched_bytes: number; present_bytes: number }
interface EvictOptions { scope: "all" | "retired" | "idle"; idle_seconds?: number }

type Job = {
  id: string;
  state: "running" | "done" | "failed" | "cancelled";
  started: string;
  seconds: number;
  done: number;
  total: number;
  error?: string;
} & (
  | { kind: "warm"; options: { version: string; indexes: boolean }; result?: WarmResult }
  | { kind: "evict"; options: EvictOptions; result?: Amount & { kept: number; unnamed: number } }
);

interface Explained {
  version: string;
  seconds: number;
  found: boolean;
  deleted: boolean;
  layers: number;
  partition: number;
  layer: string;
  file: string;
  filter: "maybe" | "absent" | "unused";
  tier: TierName;
  requests: number;
  disk_hits: number;
  shared_hits: number;
  kept_row: boolean;
  bytes: number;
  row?: { name: string; type: string; value: string | null; cut?: boolean }[];
}
