package cluster

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// Invitation is all that a worker needs to join a study. It is a secret.
type Invitation struct {
	Servers string // NATS URLs, separated by commas
	Study   string
	Token   string
	Pin     string // the hash of the embedded server's public key; empty for a lab's own cluster
	Plain   bool   // a lab's cluster may be reached without TLS
}

// String returns the invitation as one URL.
func (i Invitation) String() string {
	values := url.Values{"study": {i.Study}, "token": {i.Token}}
	if i.Pin != "" {
		values.Set("pin", i.Pin)
	}
	if i.Plain {
		values.Set("tls", "off")
	}
	return i.Servers + "#" + values.Encode()
}

// ParseInvitation is the inverse of String.
func ParseInvitation(text string) (Invitation, error) {
	servers, fragment, _ := strings.Cut(strings.TrimSpace(text), "#")
	values, err := url.ParseQuery(fragment)
	i := Invitation{Servers: servers, Study: values.Get("study"), Token: values.Get("token"), Pin: values.Get("pin"), Plain: values.Get("tls") == "off"}
	if err != nil || i.Servers == "" || i.Study == "" || i.Token == "" {
		return Invitation{}, errors.New("the URL lacks its study or its token: copy all of the join command that `trainer tune` printed, with its quotes")
	}
	return i, nil
}

// Access holds the files that a lab's own cluster may ask for.
type Access struct {
	Credentials string // a NATS .creds file
	Authority   string // a PEM file of the authority that signed the servers' certificates
}

// options says how to prove who we are, and how to know the server.
func (i Invitation) options(access Access) []nats.Option {
	if i.Pin != "" {
		// No authority signs this certificate. The pin is checked instead, before the token is sent.
		return []nats.Option{nats.Token(i.Token), nats.TLSHandshakeFirst(), nats.Secure(&tls.Config{
			MinVersion:         tls.VersionTLS13,
			InsecureSkipVerify: true,
			VerifyConnection: func(state tls.ConnectionState) error {
				if pin(state.PeerCertificates[0]) != i.Pin {
					return errors.New("the server's key is not the one in the join command")
				}
				return nil
			},
		})}
	}
	var options []nats.Option
	if i.needsTLS() {
		options = append(options, nats.Secure())
	}
	if access.Authority != "" {
		options = append(options, nats.RootCAs(access.Authority))
	}
	if access.Credentials != "" {
		options = append(options, nats.UserCredentials(access.Credentials))
	}
	return options
}

// advise adds the way out to the usual failures to reach a lab's cluster.
func advise(err error) error {
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return fmt.Errorf("%w: give --nats-creds, or a user and password in the URL, that the cluster accepts", err)
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return fmt.Errorf("%w: name the cluster's authority with --nats-ca", err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fmt.Errorf("%w: turn on the cluster's TLS, or give `trainer tune` --nats-no-tls", err)
	}
	return err
}

// needsTLS reports whether any server may be off this machine.
func (i Invitation) needsTLS() bool {
	for server := range strings.SplitSeq(i.Servers, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		if err != nil || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
			return !i.Plain
		}
	}
	return false
}

func pin(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return hex.EncodeToString(sum[:16])
}

// secret is the root of a study's token and of its server's key. It is kept, so
// that the join command still holds after a restart.
type secret [ed25519.SeedSize]byte

func loadSecret(path string) (s secret, err error) {
	kept, err := os.ReadFile(path)
	if len(kept) == len(s) {
		return secret(kept), nil
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	_, _ = rand.Read(s[:])
	return s, os.WriteFile(path, s[:], 0o600)
}

func (s secret) token() string {
	sum := sha256.Sum256(append([]byte("sulcus token"), s[:]...))
	return hex.EncodeToString(sum[:16])
}

func (s secret) certificate() (tls.Certificate, error) {
	key := ed25519.NewKeyFromSeed(s[:])
	template := &x509.Certificate{NotAfter: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("making a certificate: %w", err)
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
