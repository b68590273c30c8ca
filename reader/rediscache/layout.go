package rediscache

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/rueidis"
)

const (
	slots = 16384
	// knownToAsk is how many known nodes are asked besides the seeds, which may all have left the cluster.
	knownToAsk = 3
)

// slotRange is a range of slots, and the server that has them. A single server has them all.
type slotRange struct {
	first, last int64
	addr        string
	single      bool // the server is not a node of a cluster
}

// askAny asks several servers for the layout at once, and returns the first answer.
func (s *settings) askAny(ctx context.Context, known []string) (ranges []slotRange, err error) {
	addrs := slices.Concat(s.seeds, known[:min(len(known), knownToAsk)])
	slices.Sort(addrs)
	ctx, cancel := context.WithTimeout(ctx, s.connectTimeout())
	defer cancel()
	var group sync.WaitGroup
	var mu sync.Mutex
	for _, addr := range slices.Compact(addrs) {
		group.Go(func() {
			answer, askErr := s.ask(ctx, addr)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case ranges != nil:
			case askErr != nil:
				err = fmt.Errorf("%s: %w", addr, asLate(askErr))
			default:
				ranges = answer
				err = nil
				cancel()
			}
		})
	}
	group.Wait()
	return ranges, err
}

func (s *settings) ask(ctx context.Context, addr string) (ranges []slotRange, _ error) {
	conn, err := s.connect(ctx, addr)
	if err != nil {
		return nil, err
	}
	defer conn.close()
	entries, err := conn.Do(ctx, conn.B().ClusterSlots().Build()).ToArray()
	if _, refused := rueidis.IsRedisErr(err); refused && !strings.HasPrefix(err.Error(), "NOAUTH") {
		if conn.isClusterNode(ctx) {
			return nil, fmt.Errorf("it is a cluster, whose user needs the permission +cluster|slots: %w", err)
		}
		if addr == s.seeds[0] { // only the URL's own host can be a single server
			return []slotRange{{last: slots - 1, addr: addr, single: true}}, nil
		}
	}
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if slotRange, ok := parseSlotRange(entry, addr); ok {
			ranges = append(ranges, slotRange)
		}
	}
	if ranges == nil {
		return nil, errNoOwner
	}
	return ranges, nil
}

// isClusterNode asks with HELLO, which no access list can deny.
func (c *connection) isClusterNode(ctx context.Context) bool {
	hello, _ := c.Do(ctx, c.B().Hello().Build()).AsMap() // a server that cannot answer counts as a single one
	field := hello["mode"]
	mode, _ := field.ToString()
	return mode == "cluster"
}

// parseSlotRange reads [first, last, [host, port, ...], replicas...]. No host means that of the server that was asked.
func parseSlotRange(entry rueidis.RedisMessage, asked string) (_ slotRange, ok bool) {
	fields, _ := entry.ToArray()
	if len(fields) < 3 {
		return slotRange{}, false
	}
	primary, _ := fields[2].ToArray()
	if len(primary) < 2 {
		return slotRange{}, false
	}
	host, _ := primary[0].ToString()
	if host == "" {
		host, _, _ = net.SplitHostPort(asked)
	}
	first, firstErr := fields[0].AsInt64()
	last, lastErr := fields[1].AsInt64()
	port, portErr := primary[1].AsInt64()
	ok = firstErr == nil && lastErr == nil && portErr == nil && host != "?"
	return slotRange{first: first, last: last, addr: net.JoinHostPort(host, strconv.FormatInt(port, 10))}, ok
}

var crcTable = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ (crc>>15)*0x1021
		}
		table[i] = crc
	}
	return table
}()

// slotOf is the CRC-16 (XMODEM) of a key, or of its {tag}, by which a cluster places it.
func slotOf(key string) uint16 {
	if _, rest, ok := strings.Cut(key, "{"); ok {
		if tag, _, ok := strings.Cut(rest, "}"); ok && tag != "" {
			key = tag
		}
	}
	var crc uint16
	for i := range len(key) {
		crc = crc<<8 ^ crcTable[byte(crc>>8)^key[i]]
	}
	return crc % slots
}
