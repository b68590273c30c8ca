package format

import (
	"encoding/binary"
	"slices"

	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/raw"
)

const (
	wordBytes = 8
	// These bound a trie's memory and the time to build it. Keys that tie past them are compared whole.
	maxTrieDepth   = 6
	maxSharedBytes = 128
	// Fewer than minEvenForks are not worth interpolating.
	minEvenForks = 32
	// fewKeys have their references in a line or two of memory.
	fewKeys = 16
)

// trie searches a node's strings a word at a time, and passes once over each stretch that neighbours share. The heads
// in the node cannot: after "tenant:8" they tie on "12:p", and again on "user".
//
//	tenant:8 -+- "12:cart:" - user: -+- "1402771"
//	          |                      +- "5310064"
//	          +- "12:profi"
//
// It takes a short string to end in zeros, so "a" ties with "a\0".
type trie struct {
	prefix string // of every key
	// line interpolates the first branch's words, as numbers, if that narrows them to a few. Else its after is 0.
	line     line
	branches []branch
	words    []uint64
}

// branch is the keys [lo, hi), which are equal in all that led to it.
type branch struct {
	lo, hi uint16
	// forks is how many distinct words the keys have after the bytes that they share. With none, the trie ends here.
	forks  uint16
	shared uint8
	digits digits
	// at is the position in words of the shared bytes, which the forks' words follow.
	at uint32
	// below is the position in branches of the first fork's, or 0 if each fork has just one key.
	below uint32
}

// trieBuilder reads a node's first key column.
type trieBuilder struct {
	trie
	suffixes [][]byte
}

func newTrie(keys Block) *trie {
	d := keys.descriptor(0)
	b := trieBuilder{suffixes: make([][]byte, keys.Rows())}
	for row := range b.suffixes {
		b.suffixes[row] = keys.suffix(d, keys.entry(d, row))
	}
	b.branches = []branch{{hi: uint16(keys.Rows())}}
	b.words = make([]uint64, 0, keys.Rows())
	b.split(0, 0, 1)
	return &trie{prefix: string(keys.prefix(d)), line: b.evenLine(), branches: slices.Clone(b.branches), words: slices.Clone(b.words)}
}

func (b *trieBuilder) evenLine() line {
	top := &b.branches[0]
	if top.forks < minEvenForks || top.below != 0 {
		return line{}
	}
	numbers := make([]int64, top.forks)
	for i, word := range b.words[len(b.words)-len(numbers):] {
		numbers[i] = top.digits.signed(word)
	}
	if l := newLine(numbers); int(l.before+l.after) < len(numbers)/4 {
		return l
	}
	return line{}
}

// seekEven is SeekWord by the line. A word with a byte that is no digit may be outside the line's bounds.
func (t *trie) seekEven(words []uint64, word uint64, guess int) int {
	lo, hi := t.line.around(guess, len(words))
	at := lo + seekWord(words[lo:hi], word)
	if at > 0 && words[at-1] >= word || at < len(words) && words[at] < word {
		return seekWord(words, word)
	}
	return at
}

// split fills in a branch whose keys are equal before an offset.
func (b *trieBuilder) split(position, offset, depth int) {
	at := b.branches[position]
	keys := b.suffixes[at.lo:at.hi]
	first, last := keys[0], keys[len(keys)-1]
	if depth > maxTrieDepth || offset >= len(last) || string(first) == string(last) {
		return
	}
	at.shared = uint8(min(key.CommonPrefix(first[min(offset, len(first)):], last[offset:]), maxSharedBytes))
	at.at = uint32(len(b.words))
	end := offset + int(at.shared)
	for ; offset < end; offset += wordBytes {
		b.words = append(b.words, wordBefore(last, offset, end))
	}
	at.below = uint32(len(b.branches))
	for i, suffix := range keys {
		word := wordAt(suffix, end)
		if i == 0 || word != b.words[len(b.words)-1] {
			b.words = append(b.words, word)
			b.branches = append(b.branches, branch{lo: at.lo + uint16(i)})
			at.forks++
		}
		b.branches[len(b.branches)-1].hi = at.lo + uint16(i) + 1
	}
	at.digits = digitsOf(b.words[len(b.words)-int(at.forks):])
	if int(at.forks) == len(keys) {
		b.branches = b.branches[:at.below]
		at.below = 0
	}
	b.branches[position] = at
	for fork := 0; at.below != 0 && fork < int(at.forks); fork++ {
		b.split(int(at.below)+fork, end+wordBytes, depth+1)
	}
}

// bytes returns the memory that it takes.
func (t *trie) bytes() int64 {
	const headerBytes, branchBytes = 96, 16
	if t == nil {
		return 0
	}
	return int64(headerBytes + len(t.prefix) + branchBytes*cap(t.branches) + wordBytes*cap(t.words))
}

// isUneven reports whether keys share more in some places than in others, so that blocks differ in how many they hold.
func (t *trie) isUneven() bool { return t != nil && len(t.branches) > 1 }

// seek returns keys [lo, hi) such that all before them are below target, and all after them above. Usually there are
// none. It then also says how far target is from the key before towards the key after, if asked to and it can.
// n is the trie's node, whose references it starts loading.
func (t *trie) seek(target []byte, n *Node, estimate bool) (lo, hi int, _ Fraction) {
	b := &t.branches[0]
	offset := len(t.prefix)
	if len(target) < offset || string(target[:offset]) != t.prefix {
		return b.outside(string(target) < t.prefix)
	}
	for b.forks > 0 {
		at := int(b.at)
		end := offset + int(b.shared)
		for ; offset < end; offset += wordBytes {
			if word := wordBefore(target, offset, end); word != t.words[at] {
				return b.outside(word < t.words[at])
			}
			at++
		}
		words := t.words[at : at+int(b.forks)]
		word := wordAt(target, end)
		var fork int
		if t.line.after > 0 {
			guess := t.line.guess(b.digits.signed(word))
			n.prefetchOffsets(guess, guess+2)
			fork = t.seekEven(words, word, guess)
		} else {
			fork = seekWord(words, word)
		}
		ties := fork < len(words) && words[fork] == word
		if ties && b.below != 0 {
			b = &t.branches[int(b.below)+fork]
			offset = end + wordBytes
			if b.hi-b.lo <= fewKeys {
				n.prefetchOffsets(int(b.lo), int(b.hi))
				if estimate { // for Guess
					raw.Prefetch(n.details, int(b.lo)*detailBytes, int(b.hi+1)*detailBytes)
				}
			}
			continue
		}
		switch {
		case ties:
			return int(b.lo) + fork, int(b.lo) + fork + 1, NoFraction
		case b.below == 0:
			lo = int(b.lo) + fork
		case fork == len(words):
			lo = int(b.hi)
		default:
			lo = int(t.branches[int(b.below)+fork].lo)
		}
		if !estimate {
			return lo, lo, NoFraction
		}
		return lo, lo, b.digits.fraction(words, fork, word)
	}
	return int(b.lo), int(b.hi), NoFraction
}

// outside is seek's answer for a target that lacks what all of the branch's keys share.
func (b *branch) outside(isBelow bool) (lo, hi int, _ Fraction) {
	if isBelow {
		return int(b.lo), int(b.lo), NoFraction
	}
	return int(b.hi), int(b.hi), NoFraction
}

// seekWord is not inlined: in seek, its loop would have to keep its variables in memory.
//
//go:noinline
func seekWord(words []uint64, word uint64) int { return key.SeekWord(words, word) }

// wordAt returns the eight bytes from an offset, padded with zeros, as a number that sorts the same way.
func wordAt(s []byte, offset int) (word uint64) {
	if len(s) >= wordBytes {
		from := min(offset, len(s)-wordBytes)
		return binary.BigEndian.Uint64(s[from:]) << uint(8*(offset-from))
	}
	for _, c := range s {
		word = word<<8 | uint64(c)
	}
	return word << uint(8*(wordBytes-len(s)+offset))
}

// wordBefore is wordAt, less any bytes from end on.
func wordBefore(s []byte, offset, end int) uint64 {
	return wordAt(s, offset) >> (8 * max(offset+wordBytes-end, 0) & 63)
}
