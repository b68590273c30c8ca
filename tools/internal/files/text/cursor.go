package text

// cursor takes the parts of a time from the front of its text.
type cursor struct{ rest []byte }

func (c *cursor) take(b byte) bool {
	if len(c.rest) == 0 || c.rest[0] != b {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

// takeAny returns the byte that it took, or 0.
func (c *cursor) takeAny(set string) byte {
	for i := range len(set) {
		if c.take(set[i]) {
			return set[i]
		}
	}
	return 0
}

func (c *cursor) sign() int {
	switch c.takeAny("+-") {
	case '+':
		return 1
	case '-':
		return -1
	}
	return 0
}

func (c *cursor) spaces() (took bool) {
	for c.take(' ') {
		took = true
	}
	return took
}

// digits takes at most nine, so that the value cannot overflow.
func (c *cursor) digits() (value, width int) {
	for _, b := range c.rest {
		if !isDigit(b) || width == 9 {
			break
		}
		value = value*10 + int(b-'0')
		width++
	}
	c.rest = c.rest[width:]
	return value, width
}

func (c *cursor) word() []byte {
	end := 0
	for end < len(c.rest) && (c.rest[end]|0x20)-'a' < 26 {
		end++
	}
	word := c.rest[:end]
	c.rest = c.rest[end:]
	return word
}
