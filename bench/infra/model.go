package infra

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bcode/actors/kit/llama"
	"bcode/bench/gguf"
	"bcode/bench/rig"
	"bcode/hw"
	"bcode/messages"
	"bcode/messages/client"
)

const (
	speedPairs   = 21
	answerTokens = 128
)

// measureModel holds the memory estimate against a full context, and the gateway
// against the bare server. The estimate is fitted to neither model.
func measureModel(r *rig.Rig, tools string) (goals []Goal, err error) {
	defer func() { err = cmp.Or(err, r.Run("down").Err()) }()
	if err := r.Link(filepath.Join(tools, "bin", "llama-server")); err != nil {
		return nil, err
	}
	fmt.Print("\n| Model | Context | Filled | Estimate, MiB | Peak, MiB |\n|---|--:|--:|--:|--:|\n")
	var worstUnder, worstOver float64
	for _, name := range []string{"SmolLM2-135M-Instruct", "SmolLM2-360M-Instruct"} {
		file := filepath.Join(r.Root, name+".gguf")
		if err := cmp.Or(gguf.Convert(filepath.Join(tools, "hf", name), file), r.Run("model", "add", name, file).Err(), r.Run("model", "use", name).Err()); err != nil {
			return nil, err
		}
		for _, context := range []int{2048, 8192} {
			estimate, peak, filled, err := fillContext(r, context)
			if err != nil {
				return nil, err
			}
			fmt.Printf("| %s | %d | %d | %.0f | %.0f |\n", name, context, filled, estimate, peak)
			worstUnder, worstOver = max(worstUnder, peak/estimate), max(worstOver, (estimate-peak)/max(0.15*peak, 200))
		}
	}
	lost, err := measureGateway(r)
	return []Goal{
		{"llama-server's peak memory ÷ the estimate, worst", worstUnder, 1},
		{"The estimate's excess ÷ the larger of 15% and 200 MiB, worst", worstOver, 1},
		{"Tokens a second lost through the gateway, percent", lost, 2},
	}, err
}

func startModel(r *rig.Rig, context int) (messages.Runtime, error) {
	err := r.Configure(fmt.Sprintf("inference: {context: %d, args: [--temp, '0', --ignore-eos]}\n", context))
	runtime, startErr := rig.JSON[messages.Runtime](r.Run("runtime", "start", "--afresh", "--json"))
	return runtime, cmp.Or(err, startErr)
}

func chat(r *rig.Rig, prompt string) (messages.Answer, error) {
	return client.Chat(context.Background(), r.Client(), messages.Chat{Caller: "bench", MaxTokens: answerTokens, Turns: []messages.Turn{{Text: prompt}}}, nil)
}

// fillContext returns MiB, and the tokens used.
func fillContext(r *rig.Rig, context int) (estimate, peak float64, filled int, err error) {
	runtime, err := startModel(r, context)
	if err != nil {
		return 0, 0, 0, err
	}
	answer, err := chat(r, strings.Repeat(" word", context-2*answerTokens))
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", runtime.Actor.PID))
	_, highWater, _ := strings.Cut(string(status), "VmHWM:")
	_, scanErr := fmt.Sscan(highWater, &peak)
	return float64(runtime.Fit.RAMBytes) / hw.MiB, peak / 1024, answer.Usage.InputTokens + answer.Usage.OutputTokens, cmp.Or(err, statusErr, scanErr)
}

// measureGateway streams the same answer from the same server, by turns with and without the gateway.
func measureGateway(r *rig.Rig) (lostPercent float64, err error) {
	const prompt = "Tell a long story."
	runtime, err := startModel(r, 2048)
	if err != nil {
		return 0, err
	}
	ways := []func() (int, error){
		func() (int, error) { return bareChat(messages.Endpoint{Socket: runtime.Endpoint}, prompt) },
		func() (int, error) { answer, err := chat(r, prompt); return answer.Usage.OutputTokens, err },
	}
	var rates [2][]float64
	var ratios []float64
	for pair := range speedPairs {
		for _, way := range []int{pair % 2, 1 - pair%2} {
			began := time.Now()
			tokens, err := ways[way]()
			if err != nil || tokens != answerTokens {
				return 0, cmp.Or(err, fmt.Errorf("an answer had %d tokens", tokens))
			}
			rates[way] = append(rates[way], answerTokens/time.Since(began).Seconds())
		}
		ratios = append(ratios, rates[1][pair]/rates[0][pair])
	}
	middle := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[speedPairs/2] }
	fmt.Printf("\n%s gives %.1f tokens a second bare, and %.1f through the gateway.\n", runtime.Fit.Name, middle(rates[0]), middle(rates[1]))
	return 100 * (1 - middle(ratios)), nil
}

func bareChat(server messages.Endpoint, prompt string) (tokens int, err error) {
	body := fmt.Sprintf(`{"messages":[{"role":"user","content":%q}],"max_tokens":%d,"stream":true,"stream_options":{"include_usage":true}}`, prompt, answerTokens)
	response, err := llama.Client(server).Post(llama.BaseURL(server)+"/v1/chat/completions", "application/json", strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		refusal, _ := io.ReadAll(response.Body)
		return 0, fmt.Errorf("llama-server answers %s", refusal)
	}
	var chunk struct {
		Usage struct {
			Tokens int `json:"completion_tokens"`
		}
	}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		_ = json.Unmarshal([]byte(strings.TrimPrefix(lines.Text(), "data: ")), &chunk) // blank lines and [DONE] are no JSON
	}
	return chunk.Usage.Tokens, lines.Err()
}
