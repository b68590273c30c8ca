package rediscache

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/netip"
)

// tlsFor returns the settings for one server, or nil without TLS. Its certificate may name it, or the URL's host: a
// cluster's nodes often go by address, and all hold a certificate for that name.
func (s *settings) tlsFor(addr string) *tls.Config {
	if s.tlsName == "" {
		return nil
	}
	host, _, _ := net.SplitHostPort(addr)
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if host == s.tlsName {
		return config
	}
	if _, err := netip.ParseAddr(host); err == nil { // an address is never sent as the server's name
		config.ServerName = s.tlsName
	}
	config.InsecureSkipVerify = true // the usual check takes one name; this is the same for either of two
	config.VerifyConnection = func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0] // a handshake with none has already failed
		options := x509.VerifyOptions{DNSName: s.tlsName, Intermediates: x509.NewCertPool()}
		if leaf.VerifyHostname(host) == nil {
			options.DNSName = host
		}
		for _, issuer := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(issuer)
		}
		_, err := leaf.Verify(options)
		return err
	}
	return config
}
