// Package links checks the relative links of every Markdown file in the repository. It has only tests.
package links
