#!/bin/sh
# Installs bcode, its boundedcode alias, the shells' completions, the man page and the manual.
# In a clone it builds bcode first; an archive has it built.
set -eu

usage="Usage: $0 [--prefix DIR] [--uninstall]    (DIR is ~/.local by default)"
fail() {
	printf 'install.sh: %s\n' "$1" >&2
	exit "${2:-1}"
}

prefix=${HOME:+$HOME/.local} uninstall=
while [ $# -gt 0 ]; do
	case $1 in
	--prefix)
		[ -n "${2:-}" ] || fail "--prefix needs a folder" 2
		prefix=$2
		shift
		;;
	--prefix=*) prefix=${1#*=} ;;
	--uninstall) uninstall=yes ;;
	-h | --help) printf '%s\n' "$usage" && exit ;;
	*) fail "there is no option $1. $usage" 2 ;;
	esac
	shift
done
# make passes PREFIX=~/x on with its tilde.
case $prefix in
"") fail "cannot tell where to install: set HOME, or give --prefix" 2 ;;
\~/*) prefix=$HOME${prefix#?} ;;
/*) ;;
*) prefix=$PWD/$prefix ;;
esac
from=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
bin=$prefix/bin share=$prefix/share

man=$share/man/man1/bcode.1
doc=$share/doc/bcode
bash=$share/bash-completion/completions
fish=$share/fish/vendor_completions.d
zsh=$share/zsh/site-functions

# link makes the alias $1 for $2, unless that name is another program's.
link() {
	if [ ! -e "$1" ] && [ ! -L "$1" ]; then
		ln -s "$2" "$1"
	elif [ "$(readlink "$1")" != "$2" ]; then
		printf '%s is not ours, and is left as it is.\n' "$1"
	fi
}

if [ -n "$uninstall" ]; then
	for path in "$bin"/bcode-* "$bin/boundedcode" "$bash/boundedcode" "$fish/boundedcode.fish"; do
		if [ -L "$path" ] && { [ "$path" -ef "${path%/*}/bcode" ] || [ "$path" -ef "$fish/bcode.fish" ]; }; then
			rm "$path"
		fi
	done
	rm -rf "$bin/bcode" "$man" "$doc" "$bash/bcode" "$fish/bcode.fish" "$zsh/_bcode"
	printf 'bcode is removed from %s. Your settings, state and models stay.\n' "$prefix"
	exit
fi

if [ -f "$from/go.mod" ]; then
	for tool in go make; do
		command -v $tool >/dev/null || fail "cannot build bcode: $tool is not on PATH"
	done
	echo "Building bcode, which takes some minutes the first time."
	make -s -C "$from" build
fi
built=$from/bin/bcode
version=$("$built" version) || fail "cannot run $built on this machine"

mkdir -p "$bin" "${man%/*}" "$doc" "$bash" "$fish" "$zsh" && [ -w "$bin" ] ||
	fail "cannot write to $prefix: use sudo, or another --prefix"
# A running daemon keeps its file through a rename. The same build is left, so that the daemon sees no upgrade.
if ! cmp -s "$built" "$bin/bcode"; then
	cp "$built" "$bin/.bcode.new"
	chmod 755 "$bin/.bcode.new"
	mv -f "$bin/.bcode.new" "$bin/bcode"
fi
"$built" manual >"$man"
"$built" completion bash >"$bash/bcode"
"$built" completion fish >"$fish/bcode.fish"
"$built" completion zsh >"$zsh/_bcode"
link "$bin/boundedcode" bcode
link "$bash/boundedcode" bcode
link "$fish/boundedcode.fish" bcode.fish
rm -rf "$doc/docs" "$doc/examples"
(cd "$from" && cp -R README.md CHANGELOG.md CONTRIBUTING.md docs examples "$doc")

printf '%s is installed in %s.\n' "$version" "$bin"
case :$PATH: in
*:"$bin":*) ;;
*) printf 'That folder is not on your PATH. Run this, and add it to your shell'\''s profile:\n  export PATH="%s:$PATH"\n' "$bin" ;;
esac
echo 'Next, in a git repository: bcode up'
