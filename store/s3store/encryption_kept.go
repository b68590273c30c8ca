package s3store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/cistern/cistern/internal/format"
)

// keptEncryption is what replies have shown of a table's encryption: SPEC.md, section 10.9. Every commit begins by
// reading the pointer, so learning costs no request, and follows a change by another writer.
type keptEncryption struct {
	mu         sync.Mutex
	sawPointer bool // or that there is none
	pointer    encryptionHeaders
	// index is that of the last range index that had a KMS key. It covers a staged write that is about to be
	// published, and a pointer from a writer that dropped the key.
	index encryptionHeaders
}

func encryptionOf(reply *s3.GetObjectOutput) encryptionHeaders {
	e := encryptionHeaders{mode: Mode(reply.ServerSideEncryption)}
	if !e.mode.usesKMS() {
		return e
	}
	e.keyID = aws.ToString(reply.SSEKMSKeyId)
	if aws.ToBool(reply.BucketKeyEnabled) {
		e.bucketKey = reply.BucketKeyEnabled
	}
	if context := reply.Metadata[contextName]; context != "" {
		e.context = new(context)
	}
	return e
}

func (k *keptEncryption) note(name string, reply *s3.GetObjectOutput) {
	switch {
	case name == format.PointerPath:
		k.notePointer(encryptionOf(reply))
	case Mode(reply.ServerSideEncryption).usesKMS() && strings.HasSuffix(name, "/range.index"):
		k.mu.Lock()
		defer k.mu.Unlock()
		k.index = encryptionOf(reply)
	}
}

func (k *keptEncryption) notePointer(e encryptionHeaders) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pointer.mode.usesKMS() && !e.mode.usesKMS() { // the table has left KMS
		k.index = encryptionHeaders{}
	}
	k.sawPointer, k.pointer = true, e
}

func (k *keptEncryption) lastPointer() (_ encryptionHeaders, seen bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.pointer, k.sawPointer
}

// under returns the encryption of the table when its pointer has the one given.
func (k *keptEncryption) under(pointer encryptionHeaders) encryptionHeaders {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !pointer.mode.usesKMS() && k.index.mode.usesKMS() {
		return k.index
	}
	return pointer
}

// encryptionUnder returns what a write must ask for, given the encryption of the table's pointer.
func (s *Store) encryptionUnder(pointer encryptionHeaders) encryptionHeaders {
	return s.givenEncryption.over(s.keptEncryption.under(pointer))
}

// learnEncryption returns what a write must ask for. It reads the pointer if nothing has yet.
func (s *Store) learnEncryption(ctx context.Context) (encryptionHeaders, error) {
	pointer, seen := s.keptEncryption.lastPointer()
	if !seen {
		var err error
		pointer, err = s.peek(ctx, format.PointerPath)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return pointer, err
		}
	}
	return s.encryptionUnder(pointer), nil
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
