package leaks

import (
	"path"
	"slices"
	"strings"
)

var (
	secretFolders = strings.Fields("secrets .secrets .ssh .aws .azure .gcloud .kube .docker .terraform")
	secretFiles   = strings.Fields(`.env .env.* *.env .envrc secret.* secrets.* credentials credentials.* *credentials*.json
		*.pem *.key *.p12 *.pfx *.jks *.keystore id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk kubeconfig kubeconfig.* *.kubeconfig
		.netrc .npmrc .pypirc .git-credentials terraform.tfstate* *.tfvars service-account*.json *-sa.json`)
	examples = strings.Fields(".env.example .env.sample .env.template *.example.tfvars")
	// Source files are code about secrets, and a build needs them.
	sourceEndings = strings.Fields(".go .py .js .jsx .mjs .cjs .ts .tsx .rs .java .kt .c .h .cc .cpp .hpp .cs .rb .php .swift .proto")
)

// IsSecretPath goes by name alone. name has forward slashes.
func IsSecretPath(name string) bool {
	folder, file := path.Split(strings.ToLower(name))
	ending := path.Ext(file)
	// A package named secrets is common, and without its code nothing builds.
	isCode := slices.Contains(sourceEndings, ending)
	for part := range strings.SplitSeq(folder, "/") {
		if slices.Contains(secretFolders, part) && (!isCode || part != "secrets") {
			return true
		}
	}
	return !isCode && matchesAny(secretFiles, file) && !matchesAny(examples, file)
}

func matchesAny(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, file) // the patterns are ours
		return matched
	})
}
