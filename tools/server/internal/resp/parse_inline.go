package resp

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
)

const (
	maxInlineBytes = 64 << 10
	spaces         = " \t\r\v\f"
	// tlsHandshake is the first byte that a TLS client sends.
	tlsHandshake = 0x16
)

var (
	errLongInline = protocolError("too big inline request")
	errQuotes     = protocolError("unbalanced quotes in request")
	errUnaskedTLS = protocolError("this server does not use TLS")
	// errHTTP gets no reply. A web page can send a request to any port, and its body could hold commands.
	errHTTP = errors.New("an HTTP request came to the Redis port")
)

// inline reads a command as it is typed at a terminal: words on one line, with Redis's rules for quotes.
func (p *parser) inline(input []byte, args [][]byte) (_ [][]byte, size int, err error) {
	if input[0] == tlsHandshake {
		return args, 0, errUnaskedTLS
	}
	input = input[:min(len(input), maxInlineBytes)]
	p.checked = min(p.checked, len(input))
	found := bytes.IndexByte(input[p.checked:], '\n')
	if found < 0 {
		p.checked = len(input)
		if len(input) == maxInlineBytes {
			return args, 0, errLongInline
		}
		return args, 0, nil
	}
	size = p.checked + found + 1
	line := bytes.Trim(input[:size-1], spaces)
	if isHTTP(line) {
		return args, 0, errHTTP
	}
	for room := len(args) + maxArgs + 1; len(line) > 0 && len(args) < room; {
		var word []byte
		word, line, err = cutWord(line)
		if err != nil {
			return args, 0, err
		}
		args = append(args, word)
		line = bytes.TrimLeft(line, spaces)
	}
	return args, size, nil
}

// isHTTP reports whether a line starts a request, or is its Host header.
func isHTTP(line []byte) bool {
	last := line[bytes.LastIndexByte(line, ' ')+1:]
	isVersion := len(last) == len("HTTP/1.1") && bytes.HasPrefix(last, []byte("HTTP/"))
	return isVersion || isWord(line[:min(len(line), len("host:"))], "host:")
}

// cutWord takes the first word from a line that starts with one.
func cutWord(line []byte) (word, rest []byte, err error) {
	end := bytes.IndexAny(line, spaces+`"'`)
	if end < 0 {
		end = len(line)
	}
	word = line[:end:end]
	rest = line[end:]
	if len(rest) == 0 || isSpace(rest[0]) {
		return word, rest, nil
	}
	quote := rest[0]
	for rest = rest[1:]; len(rest) > 0 && rest[0] != quote; {
		char, size := unescape(rest, quote)
		word = append(word, char)
		rest = rest[size:]
	}
	if len(rest) == 0 || len(rest) > 1 && !isSpace(rest[1]) {
		return nil, nil, errQuotes
	}
	return word, rest[1:], nil
}

// unescape returns the first character of some quoted text, and how many bytes spell it.
func unescape(text []byte, quote byte) (char byte, size int) {
	if text[0] != '\\' || len(text) == 1 || quote == '\'' && text[1] != '\'' {
		return text[0], 1
	}
	if text[1] == 'x' && len(text) >= len(`\x00`) {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], len(`\x00`)
		}
	}
	if at := strings.IndexByte("nrtba", text[1]); at >= 0 {
		return "\n\r\t\b\a"[at], 2
	}
	return text[1], 2
}

func isSpace(char byte) bool { return strings.IndexByte(spaces, char) >= 0 }
