package main

import (
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/cistern/cistern/tools/internal/files/text"
)

const hidden = "[hidden]"

var (
	// A scheme has two letters or more: one is a Windows drive.
	urlStart = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+:/`)
	// urlParts splits off what may be a credential: all up to the last @, and the query.
	urlParts = regexp.MustCompile(`(?s)[A-Za-z][A-Za-z0-9+.-]+:/+(.*@)?[^?]*(\?.+)?`)
	// plainTableURL may have an @ in its path, and settings of encryption. Advice must repeat it as it is.
	plainTableURL = regexp.MustCompile(`(?i)^(--to=|--output=|-o=?)?(s3a?://[\w.-]+|file://)/[^?]*([?&](sse|kms-key|kms-context|bucket-key)=[^?&]*)*$`)
)

// secrets lists each form of a credential in the arguments, followed by its replacement, for strings.NewReplacer.
// Error messages quote arguments, and a URL with a password is easily passed in the wrong place.
type secrets []string

func secretsIn(args []string) (s secrets) {
	for _, arg := range args {
		parts := urlParts.FindStringSubmatch(arg)
		if parts == nil || plainTableURL.MatchString(arg) {
			continue
		}
		url, user, query := parts[0], parts[1], parts[2]
		var own secrets
		own.add(user, hidden+"@")
		own.add(query, "?"+hidden)
		// A long value is quoted only in part.
		s = append(append(s, text.Quote([]byte(url)), text.Quote([]byte(own.hide(url)))), own...)
	}
	return s
}

func (s *secrets) add(secret, standIn string) {
	if secret == "" {
		return
	}
	quoted := strconv.Quote(secret)
	for _, spelling := range []string{secret, quoted[1 : len(quoted)-1]} {
		*s = append(*s, spelling, standIn, strings.ToLower(spelling), standIn)
	}
}

func (s secrets) hide(message string) string { return strings.NewReplacer(s...).Replace(message) }

// redactingWriter hides secrets in messages. Each message must come in one Write.
type redactingWriter struct {
	to      io.Writer
	secrets secrets
}

func (w redactingWriter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.to, w.secrets.hide(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
