package s3store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
)

// keptEncryption is the table's encryption, as seen in replies (SPEC.md, section 10.9). Every commit begins by reading
// the pointer, so this costs no extra request, and notices a change by another writer.
type keptEncryption struct {
	mu sync.Mutex
	lastSeen
	// keyed has the range indexes, by path, that were seen to have a KMS key while the pointer had none.
	keyed map[string]encryptionHeaders
}

type lastSeen struct {
	sawPointer bool               // or that there is none
	pointer    *encryptionHeaders // nil if there is none
	// index is that of the last range index read. With no pointer, it is the write that is about to be published.
	index encryptionHeaders
}

// maxKeyed bounds what a Store that only reads remembers. A write reads the indexes that it needs again.
const maxKeyed = 4096

func encryptionOf(reply *s3.GetObjectOutput) encryptionHeaders {
	return reportedEncryption(Mode(reply.ServerSideEncryption), reply.SSEKMSKeyId, reply.BucketKeyEnabled, reply.Metadata)
}

func reportedEncryption(mode Mode, keyID *string, bucketKey *bool, metadata map[string]string) encryptionHeaders {
	e := encryptionHeaders{mode: mode}
	if !e.mode.usesKMS() {
		return e
	}
	e.keyID = aws.ToString(keyID)
	if aws.ToBool(bucketKey) {
		e.bucketKey = bucketKey
	}
	if context := metadata[contextName]; context != "" {
		e.context = new(context)
	}
	return e
}

func (k *keptEncryption) note(name string, reply *s3.GetObjectOutput) {
	switch {
	case name == format.PointerPath:
		k.notePointer(new(encryptionOf(reply)))
	case strings.HasSuffix(name, "/range.index"):
		k.noteIndex(name, encryptionOf(reply))
	}
}

func (k *keptEncryption) notePointer(e *encryptionHeaders) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sawPointer = true
	k.pointer = e
}

func (k *keptEncryption) noteIndex(name string, e encryptionHeaders) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.index = e
	if !e.mode.usesKMS() || k.pointer != nil && k.pointer.mode.usesKMS() {
		return
	}
	if k.keyed == nil || len(k.keyed) == maxKeyed {
		k.keyed = map[string]encryptionHeaders{}
	}
	k.keyed[name] = e
}

func (k *keptEncryption) last() lastSeen {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lastSeen
}

func (k *keptEncryption) anyKeyed() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.keyed) > 0
}

// keyAmong returns the encryption of the newest of some layers that is known to have a key, and forgets all others.
func (k *keptEncryption) keyAmong(layers []format.Layer) (found encryptionHeaders) {
	k.mu.Lock()
	defer k.mu.Unlock()
	kept := map[string]encryptionHeaders{}
	for _, layer := range layers {
		if e, isKeyed := k.keyed[layer.Path]; isKeyed {
			found = e
			kept[layer.Path] = e
		}
	}
	k.keyed = kept
	return found
}

// encryptionUnder returns what a write must ask for, given the encryption of the table's pointer. If that has no KMS
// key, a layer of the current version may have one, which a merge must not lose. Staged and replaced layers do not
// count.
func (s *Store) encryptionUnder(ctx context.Context, pointer encryptionHeaders) (encryptionHeaders, error) {
	if pointer.mode.usesKMS() || !s.keptEncryption.anyKeyed() {
		return s.givenEncryption.over(pointer), nil
	}
	current, err := catalog.Current(ctx, s)
	if err != nil {
		return pointer, err
	}
	return s.givenEncryption.over(cmp.Or(s.keptEncryption.keyAmong(current.Layers), pointer)), nil
}

// learnEncryption returns what a write must ask for. It reads the pointer if nothing has yet.
func (s *Store) learnEncryption(ctx context.Context) (encryptionHeaders, error) {
	if !s.keptEncryption.last().sawPointer {
		if _, err := s.peek(ctx, format.PointerPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return encryptionHeaders{}, err
		}
	}
	last := s.keptEncryption.last()
	if last.pointer == nil {
		return s.givenEncryption.over(last.index), nil
	}
	return s.encryptionUnder(ctx, *last.pointer)
}

// peek returns a small object's encryption. Unlike a HEAD, a GET tells a missing object from a missing bucket.
func (s *Store) peek(ctx context.Context, name string) (e encryptionHeaders, _ error) {
	err := s.get(ctx, name, nil, func(reply *s3.GetObjectOutput, body io.Reader) error {
		e = encryptionOf(reply)
		_, _ = io.CopyN(io.Discard, body, progressBytes) // to keep the connection
		return nil
	})
	return e, err
}
