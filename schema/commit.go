package schema

import (
	"strconv"
	"time"
)

// Commit describes one version of a table, or a staged write: one that is complete but not published.
type Commit struct {
	Version   int64             `json:"version"` // 1, 2, 3...; 0 for a staged write
	WriteID   string            `json:"write_id"`
	Operation Operation         `json:"operation"`
	Time      time.Time         `json:"time"`
	Rows      int64             `json:"rows"`  // as stored, in all layers: those that newer layers hide count too
	Bytes     int64             `json:"bytes"` // of the data files
	Metadata  map[string]string `json:"metadata,omitempty"`

	// Edition names the run that made its rows, if the rebuild was given one. Metadata has it too, as "cistern.edition".
	Edition string `json:"edition,omitempty"`
	// Increment is set for a rebuild that was asked to be incremental.
	Increment *Increment `json:"incremental,omitempty"`
	// Written is how many rows an append wrote, or how many keys a delete did.
	Written int64 `json:"written,omitempty"`
	// Unchanged says that the call had nothing to commit. This is then the existing commit, with Written set to 0.
	Unchanged bool `json:"unchanged,omitempty"`
	// Unconfirmed says that a stream's batch was treated as a replay, but might have been skipped: the commits that would
	// show which have expired.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Restored is, for a rollback, the version whose rows it serves again.
	Restored int64 `json:"restored,omitempty"`
	// Held and OldestVersion are the table's hold and its oldest retained version, as this commit left them.
	Held          bool  `json:"held"`
	OldestVersion int64 `json:"oldest_version,omitempty"`
}

// Name returns the string to pass to calls that take a version: the commit's number or, if it is staged, its write id.
func (c Commit) Name() string {
	if c.Version == 0 {
		return c.WriteID
	}
	return strconv.FormatInt(c.Version, 10)
}

// Increment is what an incremental rebuild found, and what it wrote.
type Increment struct {
	// Compared says whether its rows were compared with the table's. If not, the four counts are 0.
	Compared  bool  `json:"compared"`
	Added     int64 `json:"added"`
	Changed   int64 `json:"changed"`
	Removed   int64 `json:"removed"`
	Unchanged int64 `json:"unchanged"`
	// Bytes is the size of the data files that it wrote.
	Bytes int64 `json:"bytes"`
	// FullReason says why it wrote every row. It is empty if it wrote only the difference.
	FullReason string `json:"full_reason,omitempty"`
}

// Rows returns how many rows a rebuild that was compared has.
func (i Increment) Rows() int64 { return i.Added + i.Changed + i.Unchanged }

// Info describes a table at one version.
type Info struct {
	Commit
	TableID      string   `json:"table_id"`
	Columns      []Column `json:"columns"`
	Key          []string `json:"key"`
	PartitionKey []string `json:"partition_key"`
	Layers       []Layer  `json:"layers"` // oldest first
	// Streams has the last batch number of each stream.
	Streams map[string]int64 `json:"streams,omitempty"`
}

// Layer describes the files that one write made.
type Layer struct {
	WriteID     string      `json:"write_id"`
	Partitioner Partitioner `json:"partitioner"`
	Partitions  int         `json:"partitions"`
	Compression Compression `json:"compression"`
	BlockSize   int         `json:"block_size"`
	Files       int         `json:"files"`
	Rows        int64       `json:"rows"`
	Dead        int64       `json:"dead"` // keys that it deletes
	Bytes       int64       `json:"bytes"`
}
