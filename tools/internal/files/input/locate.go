package input

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/store/s3store"
)

const (
	stdinPath = "-"
	// concurrentLookups is how many inputs on S3 are looked up at once. Each takes a few requests.
	concurrentLookups = 32
)

// argument is one of the inputs that the user named, and what is there.
type argument struct {
	entry
	files fileSystem
}

// locate finds what each path names. Its failure is left in its entry, so that errors come in the order of the inputs.
func (s *Source) locate(ctx context.Context, paths []string) []argument {
	arguments := make([]argument, len(paths))
	buckets := map[string]*bucketFiles{}
	var lookups errgroup.Group
	lookups.SetLimit(concurrentLookups)
	for i, path := range paths {
		a := &arguments[i]
		*a = argument{entry: entry{path: path}, files: localFiles{}}
		switch {
		case path == stdinPath:
		case !s3store.IsURL(path):
			a.stat()
		default:
			files, key, err := s.openBucket(ctx, path, buckets)
			if err != nil {
				a.err = err
				continue
			}
			a.files = files
			a.path = files.bucket.URL(key)
			lookups.Go(func() error {
				s.lookUp(a)
				return nil
			})
		}
	}
	_ = lookups.Wait() // none returns an error
	return arguments
}

func (a *argument) stat() {
	found, err := a.files.stat(a.path)
	if err != nil {
		a.err = err
		return
	}
	a.entry = found
}

// lookUp makes all the requests that adding an input on S3 would wait for in turn. Their answers are remembered.
func (s *Source) lookUp(a *argument) {
	a.stat()
	switch {
	case a.err != nil:
	case a.kind == directory:
		if _, a.err = s.owners.checkDirectory(a.files, a.path); a.err == nil {
			_, a.err = a.files.list(a.path)
		}
	default:
		dir, _ := a.files.split(a.path)
		s.owners.find(a.files, dir)
	}
}
