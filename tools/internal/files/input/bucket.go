package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/store/s3store"
	"github.com/cistern/cistern/tools/internal/files/readahead"
)

// hadoopMarker ends the name of an empty object that stands for a folder, as EMR and older Hadoop write them.
const hadoopMarker = "_$folder$"

// bucketFiles shows a bucket as a file system. A path is an s3:// URL with no query, and a directory is a prefix of some key.
type bucketFiles struct {
	ctx    context.Context
	bucket *s3store.Bucket
	root   string // s3://BUCKET
	cache  *readahead.Cache

	mu     sync.Mutex
	listed map[string][]entry // by directory; each one below a listed directory is listed too
}

// openBucket returns the bucket and the key of a URL. It adds the bucket to those that are open, by their roots.
func (s *Source) openBucket(ctx context.Context, url string, open map[string]*bucketFiles) (_ *bucketFiles, key string, _ error) {
	for _, files := range open {
		if key, ok := files.bucket.Key(url); ok {
			return files, key, nil
		}
	}
	bucket, key, err := s3store.OpenBucket(ctx, url)
	if err != nil {
		return nil, "", err
	}
	if s.cache == nil {
		s.cache = readahead.New(ctx)
	}
	root := strings.TrimSuffix(bucket.URL(""), "/")
	if open[root] == nil {
		open[root] = &bucketFiles{ctx: ctx, bucket: bucket, root: root, cache: s.cache, listed: map[string][]entry{}}
	}
	return open[root], key, nil
}

func (b *bucketFiles) key(path string) string { return path[len(b.root)+1:] }

func (b *bucketFiles) prefix(dir string) string { return b.key(dir + "/") }

// stat takes a path that ends in a slash for a directory. Any other is an object, if there is one that is no folder's marker.
func (b *bucketFiles) stat(path string) (entry, error) {
	dir := strings.TrimRight(path, "/")
	var object s3store.Object
	objectErr := fs.ErrNotExist
	if dir == path {
		object, objectErr = b.bucket.Stat(b.ctx, b.key(path))
	}
	denied := errors.Is(objectErr, fs.ErrPermission)
	switch {
	case object.Size > 0:
		return b.entryOf(object), nil
	case objectErr != nil && !denied && !errors.Is(objectErr, fs.ErrNotExist):
		return entry{}, objectErr
	}
	isDirectory, err := b.bucket.HasPrefix(b.ctx, b.prefix(dir))
	switch {
	case isDirectory:
		return entry{path: dir, kind: directory}, nil
	case objectErr == nil && (err == nil || errors.Is(err, fs.ErrPermission)):
		return b.entryOf(object), nil
	case denied && err != nil: // the reply to a HEAD does not say why
		return entry{}, fmt.Errorf("%w; %w", objectErr, err)
	case denied:
		return entry{}, objectErr
	case err != nil:
		return entry{}, err
	case strings.ContainsAny(path, "*{["):
		return entry{}, errs.Invalid("%s: no such object or folder; patterns are not expanded, so name the folder, or each object", path)
	default:
		return entry{}, errs.Invalid("%s: no such object or folder", path)
	}
}

func (b *bucketFiles) entryOf(object s3store.Object) entry {
	path := b.bucket.URL(object.Key)
	_, name := b.split(path)
	return entry{path: path, name: name, kind: regularFile, size: object.Size, etag: object.ETag}
}

// list takes one listing for a directory and all below it.
func (b *bucketFiles) list(dir string) ([]entry, error) {
	if entries, known := b.known(dir); known {
		return entries, nil
	}
	tree := map[string][]entry{dir: nil}
	for object, err := range b.bucket.List(b.ctx, b.prefix(dir)) {
		if err != nil {
			return nil, err
		}
		b.addToTree(tree, b.entryOf(object))
	}
	for path, entries := range tree {
		slices.SortFunc(entries, func(x, y entry) int { return cmp.Or(strings.Compare(x.name, y.name), cmp.Compare(x.kind, y.kind)) })
		entries = slices.Compact(entries) // a server may repeat a key from one page to the next
		tree[path] = slices.DeleteFunc(entries, func(e entry) bool {
			_, marksFolder := tree[e.path]
			return e.kind == regularFile && e.size == 0 && marksFolder
		})
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.Copy(b.listed, tree)
	return tree[dir], nil
}

// addToTree adds an object, or the folder that it marks, and the directories on the way to it.
func (b *bucketFiles) addToTree(tree map[string][]entry, object entry) {
	dir, name := b.split(object.path)
	if marked, isMarker := strings.CutSuffix(name, hadoopMarker); isMarker && marked != "" {
		b.addDirectory(tree, b.join(dir, marked))
		return
	}
	b.addDirectory(tree, dir)
	if name != "" { // a key that ends in a slash only marks its folder
		tree[dir] = append(tree[dir], object)
	}
}

func (b *bucketFiles) addDirectory(tree map[string][]entry, path string) {
	if _, added := tree[path]; added {
		return
	}
	tree[path] = nil
	dir, name := b.split(path)
	b.addDirectory(tree, dir)
	tree[dir] = append(tree[dir], entry{path: path, name: name, kind: directory})
}

func (b *bucketFiles) known(dir string) ([]entry, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	entries, known := b.listed[dir]
	return entries, known
}

func (b *bucketFiles) has(path string, kind entryKind) (found bool, err error) {
	dir, name := b.split(path)
	if entries, known := b.known(dir); known {
		return slices.ContainsFunc(entries, func(e entry) bool { return e.name == name && e.kind == kind }), nil
	}
	if kind == directory {
		found, err = b.hasDirectory(path)
	} else {
		_, err = b.bucket.Stat(b.ctx, b.key(path))
		found = err == nil
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return found, err
}

// hasDirectory takes one request if nothing starts with the name, as is usual.
func (b *bucketFiles) hasDirectory(path string) (bool, error) {
	if similar, err := b.bucket.HasPrefix(b.ctx, b.key(path)); !similar {
		return false, err
	}
	if found, err := b.bucket.HasPrefix(b.ctx, b.prefix(path)); found || err != nil {
		return found, err
	}
	return b.bucket.HasPrefix(b.ctx, b.key(path)+hadoopMarker)
}

func (*bucketFiles) resolve(path string) (string, error) { return path, nil }

func (*bucketFiles) join(dir, name string) string { return dir + "/" + name }

func (b *bucketFiles) split(path string) (dir, name string) {
	if path == b.root {
		return path, ""
	}
	at := strings.LastIndexByte(path, '/')
	return path[:at], path[at+1:]
}

func (*bucketFiles) route(path string) []string { return strings.Split(path, "/") }

func (b *bucketFiles) add(e entry) storage {
	object := s3store.Object{Key: b.key(e.path), Size: e.size, ETag: e.etag}
	return storedObject{b.cache.Add(e.size, func(ctx context.Context, p []byte, off int64) error {
		err := b.bucket.ReadAt(ctx, object, p, off)
		if errors.Is(err, store.ErrChanged) {
			return changed(e.path)
		}
		return err
	})}
}

type storedObject struct{ file *readahead.File }

func (o storedObject) open() (openFile, error) { return openObject{o.file.Open()}, nil }

func (o storedObject) expect(spans ...readahead.Span) { o.file.Expect(spans...) }

type openObject struct{ *readahead.Reader }

func (o openObject) close() error { return o.Err() }
