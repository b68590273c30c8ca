package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"strconv"
)

// loader is an HTTP/1.1 connection that does as little as it can, since it shares the cores with the server.
type loader struct {
	net.Conn
	replies *bufio.Reader
	request []byte
}

func dialLoader(address string) (*loader, error) {
	conn, err := net.Dial("tcp", address)
	return &loader{Conn: conn, replies: bufio.NewReader(conn)}, err
}

// get asks for a key, and lends the body of a reply that must be a 200.
func (l *loader) get(key int64) ([]byte, error) {
	l.request = strconv.AppendInt(append(l.request[:0], "GET /tables/t/get?key="...), key, 10)
	l.request = append(l.request, " HTTP/1.1\r\nHost: localhost\r\n\r\n"...)
	if _, err := l.Write(l.request); err != nil {
		return nil, err
	}
	line, err := l.replies.ReadSlice('\n')
	if err == nil && !bytes.HasPrefix(line, []byte("HTTP/1.1 200")) {
		return nil, fmt.Errorf("the reply is %q", line)
	}
	length := 0
	for err == nil && len(line) > len("\r\n") {
		if digits, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(digits))) // a wrong one fails the next request
		}
		line, err = l.replies.ReadSlice('\n')
	}
	if err != nil {
		return nil, err
	}
	body, err := l.replies.Peek(length)
	_, _ = l.replies.Discard(len(body)) // it is in the buffer
	return body, err
}
