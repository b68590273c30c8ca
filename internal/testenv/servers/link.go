package servers

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/edsrzf/mmap-go"
)

const (
	linkBufferBytes = 128 << 10
	// linkWindow is how many reads may be on their way to the server.
	linkWindow = 256
	// Sleeps shorter than minSleep are saved up and taken together. Time lost by oversleeping is made up, up to maxCredit.
	minSleep  = 500 * time.Microsecond
	maxCredit = 2 * time.Millisecond
)

// Link is a TCP proxy that stands for a network. Opening a connection costs nothing.
type Link struct {
	Addr string // host:port

	target         string
	delay          time.Duration
	bytesPerSecond int64
	stop           context.CancelFunc
	group          sync.WaitGroup
	replied        atomic.Int64
}

// StartLink forwards to a host:port. It adds delay to each round trip, and caps each direction of each connection
// at bytesPerSecond, unless that is 0.
func StartLink(target string, delay time.Duration, bytesPerSecond int64) (*Link, error) {
	listener, err := listen()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	l := &Link{Addr: listener.Addr().String(), target: target, delay: delay, bytesPerSecond: bytesPerSecond, stop: stop}
	l.group.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			l.group.Go(func() { l.serve(ctx, client) })
		}
	})
	return l, nil
}

// Stop closes every connection.
func (l *Link) Stop() {
	l.stop()
	l.group.Wait()
}

// Replied returns how many bytes the server has sent.
func (l *Link) Replied() int64 { return l.replied.Load() }

type packet struct {
	data []byte
	due  time.Time
}

// serve puts the whole delay on the way to the server, so that replies, the bulk of the bytes, need no queue.
func (l *Link) serve(ctx context.Context, client net.Conn) {
	server, err := net.Dial("tcp", l.target)
	if err != nil {
		_ = client.Close()
		return
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() {
		_ = client.Close()
		_ = server.Close()
	})

	packets := make(chan packet, linkWindow)
	l.group.Go(func() {
		defer close(packets)
		l.drain(client, func(data []byte) error {
			packets <- packet{bytes.Clone(data), time.Now().Add(l.delay)}
			return nil
		})
	})
	l.group.Go(func() {
		defer hangUp()
		for p := range packets {
			if ctx.Err() == nil {
				time.Sleep(time.Until(p.due))
				_, _ = server.Write(p.data) // the read of a broken connection fails too
			}
		}
	})
	l.drain(server, func(data []byte) error {
		l.replied.Add(int64(len(data)))
		_, err := client.Write(data)
		return err
	})
}

// drain calls deliver with what a connection sends, no faster than the cap. The bytes are valid only during the call.
func (l *Link) drain(from net.Conn, deliver func([]byte) error) {
	// Outside Go's heap, so that a benchmark in this process can measure its own.
	buffer, err := mmap.MapRegion(nil, linkBufferBytes, mmap.RDWR, mmap.ANON, 0)
	if err != nil {
		return
	}
	defer func() { _ = buffer.Unmap() }()
	var free time.Time // when the bytes so far will have crossed
	for {
		n, err := from.Read(buffer)
		if l.bytesPerSecond > 0 {
			now := time.Now()
			if now.Sub(free) > maxCredit {
				free = now
			}
			free = free.Add(time.Duration(int64(n) * int64(time.Second) / l.bytesPerSecond))
			if debt := free.Sub(now); debt >= minSleep {
				time.Sleep(debt)
			}
		}
		if err != nil || deliver(buffer[:n]) != nil {
			return
		}
	}
}
