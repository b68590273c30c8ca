package resp

import (
	"bytes"

	"github.com/cistern/cistern/internal/wire"
)

const (
	maxCommandBytes = wire.MaxBodyBytes
	// maxStrangerBytes is the most for a client that has not given the password.
	maxStrangerBytes = 16 << 10
	// maxArgs are HMGET, its key and its fields.
	maxArgs = 2 + wire.MaxKeys

	leastArgBytes   = len("$0\r\n\r\n")
	maxLengthDigits = 10
)

var (
	errArrayLength = protocolError("invalid multibulk length")
	errBulkLength  = protocolError("invalid bulk length")
	errNotBulk     = protocolError("expected '$'")
	errBulkEnd     = protocolError("a bulk string does not end where its length says")
)

// parser cuts a connection's bytes into commands. It allocates nothing for an array, believes no length until the bytes
// have come, and does not go over a command's first part again each time that more of it comes.
type parser struct {
	// checked is how much of an unfinished command is known to be good, and left how many arguments come after that.
	checked, left int
}

// next adds the arguments of the input's first command to args, and returns how long that command is. They borrow the
// input. Of a command with over maxArgs, it adds just one more than that.
//
// The size is 0 if the command is unfinished. Then the next call must be given the same input, with more after it.
func (p *parser) next(input []byte, args [][]byte, maxBytes int) (_ [][]byte, size int, err error) {
	if len(input) == 0 {
		return args, 0, nil
	}
	input = input[:min(len(input), maxBytes)]
	before := len(args)
	if input[0] == '*' {
		args, size, err = p.array(input, args, maxBytes)
	} else {
		args, size, err = p.inline(input, args)
	}
	if size > 0 {
		*p = parser{}
		return args, size, nil
	}
	if err == nil && len(input) == maxBytes {
		err = errLongCommand(maxBytes)
	}
	clear(args[before:])
	return args[:before], 0, err
}

func (p *parser) array(input []byte, args [][]byte, maxBytes int) (_ [][]byte, size int, err error) {
	if p.checked > 0 {
		_, size, err = p.bulks(input, nil, 0, maxBytes)
		if size == 0 {
			return args, 0, err
		}
	}
	count, at, ok := readLength(input, 1)
	switch {
	case !ok:
		return args, 0, errArrayLength
	case at == 0:
		return args, 0, nil
	case count > int64((maxBytes-at)/leastArgBytes):
		return args, 0, errLongCommand(maxBytes)
	}
	*p = parser{checked: at, left: int(count)}
	return p.bulks(input, args, len(args)+maxArgs+1, maxBytes)
}

// bulks goes on through an array's items, and adds them to args for as long as it has fewer than room.
func (p *parser) bulks(input []byte, args [][]byte, room, maxBytes int) (_ [][]byte, size int, err error) {
	for ; p.left > 0; p.left-- {
		if p.checked >= len(input) {
			return args, 0, nil
		}
		if input[p.checked] != '$' {
			return args, 0, errNotBulk
		}
		length, start, ok := readLength(input, p.checked+1)
		switch {
		case !ok:
			return args, 0, errBulkLength
		case start == 0:
			return args, 0, nil
		case length > int64(maxBytes-start-len(lineEnd)):
			return args, 0, errLongCommand(maxBytes)
		}
		end := start + int(length)
		if end+len(lineEnd) > len(input) {
			return args, 0, nil
		}
		if input[end] != '\r' || input[end+1] != '\n' {
			return args, 0, errBulkEnd
		}
		if len(args) < room {
			args = append(args, input[start:end:end])
		}
		p.checked = end + len(lineEnd)
	}
	return args, p.checked, nil
}

// readLength reads digits and a line's end, and returns where the next line starts: at 0 if this one is unfinished.
func readLength(input []byte, start int) (length int64, next int, ok bool) {
	at := start
	for at < len(input) && input[at]-'0' <= 9 {
		if at-start == maxLengthDigits {
			return 0, 0, false
		}
		length = 10*length + int64(input[at]-'0')
		at++
	}
	switch {
	case at == len(input):
		return 0, 0, true
	case at == start || input[at] != '\r':
		return 0, 0, false
	case at+1 == len(input):
		return 0, 0, true
	default:
		return length, at + len(lineEnd), input[at+1] == '\n'
	}
}

// isWord reports whether an argument is a word, in any case.
func isWord(arg []byte, word string) bool {
	return len(arg) == len(word) && bytes.EqualFold(arg, []byte(word))
}

// lowered returns the start of an argument, in lower case, to compare with words.
func lowered(arg []byte) string { return string(bytes.ToLower(arg[:min(len(arg), 128)])) }
