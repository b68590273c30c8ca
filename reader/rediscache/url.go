package rediscache

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/errs"
)

const (
	defaultPort    = "6379"
	defaultTTL     = 24 * time.Hour
	defaultTimeout = 100 * time.Millisecond
	bulkTimeout    = 5 * time.Second
)

type settings struct {
	seeds          []string // host:port
	user, password string
	database       int
	tlsName        string // the URL's host, or empty without TLS
	ttl, timeout   time.Duration
}

func (s settings) forBulk() *settings {
	s.timeout = max(s.timeout, bulkTimeout)
	return &s
}

// parseURL reads a Redis URL. Its errors quote only a setting's name, since any other part could be a misplaced
// password.
func parseURL(text string) (s settings, _ error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		return s, errs.Invalid("a Redis URL is redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE] or rediss://, " +
			"with any /, ?, # or %% in the password escaped")
	}
	s = settings{user: u.User.Username(), ttl: defaultTTL, timeout: defaultTimeout}
	if password, ok := u.User.Password(); ok {
		s.password = password
	} else { // a lone name is the password, as in redis-cli
		s.password = s.user
		s.user = ""
	}
	if u.Scheme == "rediss" {
		s.tlsName = u.Hostname()
	}
	if database := strings.TrimPrefix(u.Path, "/"); database != "" {
		if s.database, err = strconv.Atoi(database); err != nil || s.database < 0 {
			return s, errs.Invalid("the path of a Redis URL is the number of a database")
		}
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return s, errs.Invalid("the query of a Redis URL is NAME=VALUE pairs, joined by &")
	}
	if err := s.addSeeds(u.Host); err != nil {
		return s, err
	}
	for name, values := range query {
		switch name {
		case "ttl":
			s.ttl, err = parseDuration(name, values)
		case "timeout":
			s.timeout, err = parseDuration(name, values)
		case "addr":
			err = s.addSeeds(values...)
		default:
			err = errs.Invalid("a Redis URL has no setting %q: there are ttl, timeout and addr", name)
		}
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

func parseDuration(name string, values []string) (time.Duration, error) {
	d, err := time.ParseDuration(values[0])
	if err != nil || d < time.Millisecond || len(values) > 1 {
		return 0, errs.Invalid("%s in a Redis URL is one duration of 1ms or more, such as 250ms or 12h", name)
	}
	return d, nil
}

func (s *settings) addSeeds(addrs ...string) error {
	for _, addr := range addrs {
		u, err := url.Parse("//" + addr)
		if err != nil || u.Host != addr || u.Hostname() == "" {
			return errs.Invalid("an address in a Redis URL is HOST or HOST:PORT")
		}
		port := cmp.Or(u.Port(), defaultPort)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
			return errs.Invalid("a port in a Redis URL is from 1 to 65535")
		}
		s.seeds = append(s.seeds, net.JoinHostPort(u.Hostname(), port))
	}
	return nil
}
