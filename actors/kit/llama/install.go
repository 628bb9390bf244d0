package llama

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"bcode/actors/kit/fetch"
	"bcode/actors/kit/git"
	"bcode/messages"
	"bcode/supervisors/proc"
)

// MirrorVariable names another address for the release's archives.
const MirrorVariable = "BCODE_LLAMA_MIRROR"

// Release is one version of llama.cpp: its source, and its archives for one machine.
type Release struct {
	Name, Source, Commit string
	// Assets is the address under which the archives are.
	Assets   string
	Archives []Archive
}

type Archive struct{ Name, SHA256 string }

// The checksums are those that the boundedcode project's installer pins.
var archives = map[string][]Archive{
	"linux/amd64": {{"llama-b11146-bin-ubuntu-x64.tar.gz", "c150306eb16b5ab696f76a8bdf810c35fd98a24e82158742e6fa28f420ff8410"}},
	"linux/amd64/cuda": {
		{"llama-b11146-bin-ubuntu-cuda-12.8-x64.tar.gz", "c2ab9e19838513ff69d1af8d999ad717dd3c7ee4714ac04c7ed5ab9077c50e4e"},
		{"cudart-llama-b11146-bin-ubuntu-cuda-12.8-x64.tar.gz", "1466daea60aad1144819e151b2bae19d54556cf1da6c129c4f55a5ded2637c25"},
	},
	"linux/arm64":  {{"llama-b11146-bin-ubuntu-arm64.tar.gz", "4aeda6fe68831547e49b7fa87607383ca5352b3d72ca5f70d52ed265f58c131f"}},
	"darwin/arm64": {{"llama-b11146-bin-macos-arm64.tar.gz", "1ad3f9eff80edb9dbef4259ad564d1720612ef7eea48fa4afed0e54f5f3d5711"}},
	"darwin/amd64": {{"llama-b11146-bin-macos-x64.tar.gz", "305f0e3a17d2c01eb205cd0a62128357f1ec3b55329cb084d94e5ec0115d7a3b"}},
}

// Pinned has no archives for a machine on which it must be built.
func (h Host) Pinned(machine messages.Machine) Release {
	const source = "https://github.com/ggml-org/llama.cpp"
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if slices.ContainsFunc(machine.GPUs, func(gpu messages.GPU) bool { return gpu.Vendor == "nvidia" }) && archives[platform+"/cuda"] != nil {
		platform += "/cuda"
	}
	return Release{
		Name: "llama.cpp v0.5.0", Source: source, Commit: "7fe450e19305b828c199d602c23a8337aaa1f03b",
		Assets: strings.TrimRight(cmp.Or(h.Env.Get(MirrorVariable), source+"/releases/download/b11146"), "/"), Archives: archives[platform],
	}
}

// Install downloads and unpacks a release.
func (h Host) Install(ctx context.Context, release Release, log io.Writer, progress func(have, total uint64)) error {
	return h.replace(ctx, func(work, bin string) error {
		for _, archive := range release.Archives {
			fmt.Fprintln(log, archive.Name)
			// It is kept outside work, so that a later run can resume it.
			file := filepath.Join(h.Home.Data, archive.Name)
			if err := (fetch.Download{URL: release.Assets + "/" + archive.Name, SHA256: archive.SHA256, Path: file, Progress: progress}).Run(ctx); err != nil {
				return err
			}
			if err := cmp.Or(unpack(file, bin), os.Remove(file)); err != nil {
				return fmt.Errorf("cannot unpack %s: %w", archive.Name, err)
			}
		}
		return nil
	})
}

// unpack puts every file straight into dir, where the server finds its libraries.
func unpack(archive, dir string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	for entries := tar.NewReader(unzipped); err == nil; {
		var entry *tar.Header
		if entry, err = entries.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			break
		}
		target := filepath.Join(dir, path.Base(entry.Name))
		switch entry.Typeflag {
		case tar.TypeSymlink, tar.TypeLink:
			err = os.Symlink(path.Base(entry.Linkname), target)
		case tar.TypeReg:
			var out *os.File
			if out, err = os.OpenFile(target, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o700); err == nil {
				_, err = io.Copy(out, entries)
				err = cmp.Or(err, out.Close())
			}
		}
	}
	return err
}

// HasCUDA reports whether the toolkit's compiler is on PATH.
func (h Host) HasCUDA() bool {
	_, err := proc.Command([]string{"nvcc"}, "/", h.Env)
	return err == nil
}

// Build compiles the release's commit.
func (h Host) Build(ctx context.Context, release Release, log io.Writer) error {
	return h.replace(ctx, func(work, bin string) error {
		var specs []proc.Spec
		for _, argv := range [][]string{
			{"git", "init", "-q", "source"},
			{"git", "-C", "source", "fetch", "--depth", "1", release.Source, release.Commit},
			{"git", "-C", "source", "checkout", "-q", release.Commit},
			{"cmake", "-S", "source", "-B", "build", "-DCMAKE_BUILD_TYPE=Release", "-DBUILD_SHARED_LIBS=OFF", "-DLLAMA_OPENSSL=OFF", "-DGGML_CUDA=" + strconv.FormatBool(h.HasCUDA())},
			{"cmake", "--build", "build", "--target", program, "--parallel", strconv.Itoa(h.Probe(ctx).Cores)},
		} {
			spec, err := proc.Command(argv, work, git.Unaimed(h.Env))
			if err != nil {
				return fmt.Errorf("cannot build %s without %s: install it, and a C++ compiler", release.Name, argv[0])
			}
			spec.Stdout, spec.Stderr = log, log
			specs = append(specs, spec)
		}
		for _, spec := range specs {
			if err := h.Runner.Run(ctx, spec); err != nil {
				return fmt.Errorf("cannot build %s: `%s` failed: %w", release.Name, strings.Join(spec.Argv, " "), err)
			}
		}
		return os.Rename(filepath.Join(work, "build", "bin", program), filepath.Join(bin, program))
	})
}

// replace keeps the installed server until fill has made one that runs.
func (h Host) replace(ctx context.Context, fill func(work, bin string) error) error {
	work := h.Home.Llama() + ".new"
	bin, lock := filepath.Join(work, "bin"), flock.New(work+".lock")
	if err := os.MkdirAll(h.Home.Data, 0o700); err != nil {
		return err
	}
	if locked, err := lock.TryLock(); !locked {
		return cmp.Or(err, errors.New("another command is installing llama.cpp"))
	}
	defer lock.Close()
	defer os.RemoveAll(work)
	if err := cmp.Or(os.RemoveAll(work), os.MkdirAll(bin, 0o700)); err != nil {
		return err
	}
	if err := fill(work, bin); err != nil {
		return err
	}
	h.Settings.Server = filepath.Join(bin, program)
	if _, err := h.Help(ctx); err != nil {
		return err
	}
	return cmp.Or(os.RemoveAll(h.Home.Llama()), os.Rename(bin, h.Home.Llama()))
}
