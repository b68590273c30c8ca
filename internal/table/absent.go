package table

// AbsentTable returns a table that has no version and no source, so that whatever is asked of it fails for a reason.
func AbsentTable(reason error) *Table { return &Table{follower: &follower{unserved: reason}} }

func (t *Table) isAbsent() bool { return t.source == nil }

// AbsentSnapshot is AbsentTable for a snapshot. Its Version panics.
func AbsentSnapshot(reason error) *Snapshot { return &Snapshot{absent: AbsentTable(reason)} }
