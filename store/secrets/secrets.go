// Package secrets keeps keys in the system's credential store, or else in a file
// that only their owner can read.
package secrets

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/zalando/go-keyring"

	"bcode/messages"
	"bcode/store/jsonfile"
	"bcode/store/paths"
)

// HuggingFace names the token for downloads. The other secrets have their provider's name.
const HuggingFace = "huggingface"

const service = "bcode"

// Variable overrides a stored secret. A vendor's own variable does not.
func Variable(name string) string {
	return "BCODE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_API_KEY"
}

// Withheld returns env without the overrides, for any program that bcode runs.
func Withheld(env messages.Env) messages.Env {
	var variables []string
	for _, name := range slices.Concat(messages.Providers, []string{HuggingFace}) {
		variables = append(variables, Variable(name))
	}
	return env.Without(variables...)
}

// Vault is one home's secrets.
type Vault struct{ Home paths.Paths }

// hasKeyring is false without a session bus, where the library would start one and leave it running.
func hasKeyring() bool {
	return os.Getenv("BCODE_SECRETS") != "file" && (runtime.GOOS == "darwin" || os.Getenv("DBUS_SESSION_BUS_ADDRESS") != "")
}

func (v Vault) account(name string) string { return name + " for " + v.Home.State }

// Get also says where the secret is. Both are empty if there is none.
func (v Vault) Get(name string) (secret, where string, err error) {
	if secret := os.Getenv(Variable(name)); secret != "" {
		return secret, "$" + Variable(name), nil
	}
	filed, err := jsonfile.Read[map[string]string](v.Home.Credentials())
	if err != nil || filed[name] != "" {
		return filed[name], v.Home.Credentials(), err
	}
	if hasKeyring() {
		if secret, err := keyring.Get(service, v.account(name)); err == nil {
			return secret, "the system's credential store", nil
		}
	}
	return "", "", nil
}

// Set says where it put the secret.
func (v Vault) Set(name, secret string) (where string, err error) {
	if secret == "" || strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("cannot use that key: it is empty, or has a blank or a character that no key has")
	}
	if hasKeyring() && keyring.Set(service, v.account(name), secret) == nil {
		return "the system's credential store", v.file(name, "")
	}
	return v.Home.Credentials(), v.file(name, secret)
}

func (v Vault) Delete(name string) error {
	if hasKeyring() {
		if _, err := keyring.Get(service, v.account(name)); err == nil {
			if err := keyring.Delete(service, v.account(name)); err != nil {
				return fmt.Errorf("cannot delete it from the credential store: %w", err)
			}
		}
	}
	return v.file(name, "")
}

func (v Vault) file(name, secret string) error {
	return jsonfile.Update(v.Home.Credentials(), func(filed *map[string]string) error {
		if *filed == nil {
			*filed = map[string]string{}
		}
		if (*filed)[name] = secret; secret == "" {
			delete(*filed, name)
		}
		return nil
	})
}
