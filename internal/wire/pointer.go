package wire

// What a client adds to its GET of the pointer.
const (
	// FreshParameter asks the server to look for a new version first.
	FreshParameter = "fresh"
	// StrictParameter asks for an error if the server's last look failed.
	StrictParameter = "strict"
	// LatestParameter asks for the table's current version, even if its group serves an earlier one.
	LatestParameter = "latest"
)
