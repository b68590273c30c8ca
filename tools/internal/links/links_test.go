package links

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^```.*?^```")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

	// builtFolders hold other projects' files.
	builtFolders = []string{".git", ".venv", "bin", "dist", "node_modules", "target"}
)

// prose returns a page without its blocks of code.
func prose(t *testing.T, files fs.FS, page string) string {
	text, err := fs.ReadFile(files, page)
	require.NoError(t, err)
	return fencedCode.ReplaceAllString(string(text), "")
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(text string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func resolves(t *testing.T, files fs.FS, page, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if file != "" {
		page = path.Join(path.Dir(page), file)
	}
	if _, err := fs.Stat(files, page); err != nil {
		return false
	}
	return !hasAnchor || slices.Contains(anchors(prose(t, files, page)), anchor)
}

func brokenLinks(t *testing.T, files fs.FS) (broken []string) {
	require.NoError(t, fs.WalkDir(files, ".", func(page string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(builtFolders, entry.Name()):
			return fs.SkipDir
		case path.Ext(page) != ".md":
			return nil
		}
		text := inlineCode.ReplaceAllString(prose(t, files, page), "")
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(match[1], "://") && !resolves(t, files, page, match[1]) {
				broken = append(broken, page+": "+match[1])
			}
		}
		return nil
	}))
	return broken
}

func TestEveryRelativeLinkResolves(t *testing.T) {
	repository := os.DirFS("../../..")
	require.NotEmpty(t, prose(t, repository, "README.md"))
	assert.Empty(t, brokenLinks(t, repository))
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"README.md": {Data: []byte("[a](docs/a.md#build---append) [b](docs/b.md) [c](docs/a.md#comment) `f[T](x)` [d](https://example.com)")},
		"docs/a.md": {Data: []byte("## `build` --append\n```sh\n# comment\n```\n[up](../README.md) [here](#gone)")},
	}
	assert.Equal(t, []string{"README.md: docs/b.md", "README.md: docs/a.md#comment", "docs/a.md: #gone"}, brokenLinks(t, files))
}
