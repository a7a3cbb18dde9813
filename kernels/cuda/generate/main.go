//go:build nvrtc

// Generate compiles the CUDA kernels to PTX. It runs in the folder of package ptx.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"gorgonia.org/cu/nvrtc"

	"sulcus/kernels/cuda/ptx"
)

func main() {
	out := flag.String("out", ".", "the folder to write to")
	flag.Parse()
	log.SetFlags(0)
	if major, minor, _ := nvrtc.Version(); major*1000+minor*10 != ptx.OldestDriver {
		log.Fatalf("NVRTC %d.%d would change which drivers can run the kernels: make ptx installs the right one", major, minor)
	}
	for architecture, tensorCores := range map[int]int{70: 0, 80: 1} {
		module, err := compile(fmt.Sprint("--gpu-architecture=compute_", architecture), fmt.Sprint("-DTENSOR_CORES=", tensorCores))
		if err == nil {
			err = os.WriteFile(filepath.Join(*out, fmt.Sprintf("sm_%d.ptx", architecture)), []byte(module), 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func compile(options ...string) (string, error) {
	header, err := ptx.Header(os.DirFS(".."))
	if err != nil {
		return "", err
	}
	program, err := nvrtc.CreateProgram(`#include "module.cu"`, "sulcus.cu")
	if err != nil {
		return "", err
	}
	failure := program.Compile(append(options, "--std=c++20", "--include-path=../src")...)
	messages, err := program.GetLog()
	if messages = strings.Trim(messages, "\x00\n"); failure != nil || err != nil || messages != "" {
		return "", fmt.Errorf("the kernels must compile without a warning:\n%s", messages)
	}
	module, err := program.GetPTX()
	return header + strings.TrimRight(module, "\x00"), err
}
