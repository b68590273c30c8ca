package bind

// maxSharedBytes bounds an allocation that several rows share, since keeping one of them keeps all of it.
const maxSharedBytes = 2 << 10

// arena makes the copies that rows own, several to an allocation.
type arena struct {
	free []byte
	next int // the size of the next allocation
}

// expect says how many bytes are about to be copied, and how many times as many will probably follow.
func (a *arena) expect(bytes, later int) { a.next = min(bytes*(1+later), maxSharedBytes) }

// join returns a copy of two strings end to end, never nil, that an append cannot grow in place.
func (a *arena) join(prefix, suffix []byte) []byte {
	n := len(prefix) + len(suffix)
	if n == 0 {
		return []byte{}
	}
	if n > len(a.free) {
		a.free = make([]byte, max(n, a.next))
	}
	value := a.free[:n:n]
	a.free = a.free[n:]
	if len(prefix) > 0 {
		copy(value, prefix)
	}
	copy(value[len(prefix):], suffix)
	return value
}
