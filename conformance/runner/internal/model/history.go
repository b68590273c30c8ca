package model

// History is the steps that make one table, starting from none.
type History struct {
	Name  string
	Steps []Step
}

// Layout is how a write is to arrange its rows.
type Layout struct {
	Partitioner string `json:"partitioner,omitempty"`
	Partitions  int    `json:"partitions,omitempty"`
	Compression string `json:"compression,omitempty"`
	BlockSize   int    `json:"blockSize,omitempty"`
}

// Step is a request that may change a table.
type Step struct {
	Op string `json:"op"`
	Schema
	Layout
	Stage    bool              `json:"stage,omitempty"`
	Force    bool              `json:"force,omitempty"`
	Edition  string            `json:"edition,omitempty"`
	Stream   string            `json:"stream,omitempty"`
	Batch    int64             `json:"batch,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
	// Incremental is set on such a rebuild, and on the step that publishes one.
	Incremental bool `json:"incremental,omitempty"`
	// Target is the version that a rollback restores.
	Target int64 `json:"target,omitempty"`
	// WriteID is filled in as a history runs: the write that the step staged, or is to publish.
	WriteID string `json:"writeId,omitempty"`
	Rows    []Row  `json:"rows,omitzero"`

	// Refusals, if there are any, are the errors of which the step must give one.
	Refusals []string `json:"-"`
	// Placed is the partition that Spark chose for each of Rows, if that was recorded.
	Placed []int `json:"-"`
}
