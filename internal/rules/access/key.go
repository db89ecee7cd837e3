// Package access holds the rules of keys: what each role may do, what a key
// binds to the spend that it sends, and where a request carries one.
package access

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/gasto-dev/gasto/internal/spend"
)

// KeyAttribute is the attribute under which a call has its key's name.
const KeyAttribute = "key"

const maxNameBytes = 64

// Key is all that is kept of a key. Its secret is shown once, when it is made.
type Key struct {
	Hash      Hash
	Workspace string
	// Name is unique among a workspace's live keys. A later key may take the
	// name of a revoked one, and with it the spend and the budgets.
	Name string
	Role Role
	// Labels are bound to the key, and win over those that its holder sends.
	Labels           spend.Labels
	Created, Revoked spend.Instant
}

// Check refuses a key that cannot be made. It need not have a name yet.
func (k *Key) Check() error {
	_, err := ParseRole(string(k.Role))
	if err = cmp.Or(err, checkName("workspace", k.Workspace), checkName("key", cmp.Or(k.Name, string(k.Role)))); err != nil {
		return err
	}
	// These say what a call was, and so decide its price and whether it counts.
	for _, name := range []string{"model", "provider", "client", "purpose", KeyAttribute} {
		if k.Labels.Get(name) != "" {
			return fmt.Errorf("a key cannot bind %s; bind who pays, such as user, project, agent or team", name)
		}
	}
	return nil
}

func checkName(of, name string) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.@", r)
	}
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%q cannot name a %s; use up to %d letters, digits and - _ . @", name, of, maxNameBytes)
	}
	return nil
}

// Bound returns the key's labels by name.
func (k *Key) Bound() map[string]string {
	bound := map[string]string{}
	for name, values := range k.Labels.Attributes() {
		bound[name] = values[0]
	}
	for d, value := range k.Labels {
		if value != "" && spend.Dim(d) != spend.Attributes {
			bound[spend.Dim(d).String()] = value
		}
	}
	return bound
}

// Bind returns a caller's labels with the key's own, and its name, laid over them.
func (k *Key) Bind(labels spend.Labels) spend.Labels {
	return k.overlay(&labels, k.attributes(&labels))
}

// Reporter returns the authority of the sightings that the key sends.
func (k *Key) Reporter() string {
	if k.Role == Admin {
		return k.withBinding(spend.ByAdmin)
	}
	return k.withBinding(spend.ByAgent)
}

// GatewayReporter returns that of the calls which the gateway measures for the key.
func (k *Key) GatewayReporter() string { return k.withBinding(spend.ByGateway) }

func (k *Key) withBinding(reporter string) string {
	if k.Labels[spend.User] == "" {
		return reporter
	}
	return reporter + spend.BoundSuffix
}

// BindBatch binds the labels of every call and run in a batch, and puts the
// calls on the key's authority, whichever they claim.
func (k *Key) BindBatch(batch spend.Batch) {
	bound := map[string]string{} // attributes are slow to unpack, and a batch has few sets of them
	bind := func(labels *spend.Labels) {
		sent := labels[spend.Attributes]
		if bound[sent] == "" {
			bound[sent] = k.attributes(labels)
		}
		*labels = k.overlay(labels, bound[sent])
	}
	reporter := k.Reporter()
	for _, s := range batch.Sightings {
		bind(&s.Labels)
		s.Reporter = reporter
	}
	for i := range batch.Runs {
		bind(&batch.Runs[i].Labels)
	}
}

func (k *Key) overlay(labels *spend.Labels, attributes string) spend.Labels {
	bound := k.Labels.Or(*labels)
	bound[spend.Attributes] = attributes
	return bound
}

func (k *Key) attributes(labels *spend.Labels) string {
	if labels[spend.Attributes] == "" && k.Labels[spend.Attributes] == "" { // as for most calls through the gateway
		return KeyAttribute + "=" + url.QueryEscape(k.Name)
	}
	attributes := labels.Attributes()
	for name, values := range k.Labels.Attributes() {
		attributes[name] = values
	}
	attributes.Set(KeyAttribute, k.Name)
	return attributes.Encode()
}
