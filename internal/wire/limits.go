package wire

// What one request may hold. The client divides larger work.
const (
	MaxBodyBytes = 4 << 20
	MaxKeys      = 10_000
	MaxQueries   = 10_000
	// MaxValues counts those in all its keys, bounds and conditions.
	MaxValues = 1 << 18
	// LightBodyBytes is the most that it may have and not count against the limit on scans.
	LightBodyBytes = 64 << 10
)
