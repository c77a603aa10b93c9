package stage

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
)

// A FlagServer answers OFREP evaluations from a flagd file that has no
// targeting rules. It is safe for concurrent use.
type FlagServer struct {
	mu    sync.Mutex
	flags map[string]flagDefinition
}

type flagDefinition struct {
	State          string                     `json:"state"`
	Variants       map[string]json.RawMessage `json:"variants"`
	DefaultVariant string                     `json:"defaultVariant"`
	Targeting      map[string]json.RawMessage `json:"targeting"`
}

type evaluation struct {
	Key       string          `json:"key"`
	Value     json.RawMessage `json:"value,omitempty"`
	Variant   string          `json:"variant,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	ErrorCode string          `json:"errorCode,omitempty"`
}

func newFlagServer(flagFile []byte) (*FlagServer, error) {
	var file struct {
		Flags map[string]flagDefinition `json:"flags"`
	}
	if err := json.Unmarshal(flagFile, &file); err != nil {
		return nil, fmt.Errorf("read the flagd file: %w", err)
	}
	for key, flag := range file.Flags {
		if len(flag.Targeting) > 0 {
			return nil, fmt.Errorf("flag %q has targeting rules, which this server does not evaluate", key)
		}
		if flag.Variants[flag.DefaultVariant] == nil {
			return nil, fmt.Errorf("flag %q has no variant %q", key, flag.DefaultVariant)
		}
	}
	return &FlagServer{flags: file.Flags}, nil
}

// SetVariant makes a flag serve another of its variants, as an operator would.
func (s *FlagServer) SetVariant(key, variant string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	flag := s.flags[key]
	if flag.Variants[variant] == nil {
		return fmt.Errorf("there is no flag %q with a variant %q", key, variant)
	}
	flag.DefaultVariant = variant
	s.flags[key] = flag
	return nil
}

func (s *FlagServer) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /ofrep/v1/evaluate/flags/{key}", func(w http.ResponseWriter, r *http.Request) {
		answer, status := s.evaluate(r.PathValue("key"))
		writeJSON(w, status, answer)
	})
	mux.HandleFunc("POST /ofrep/v1/evaluate/flags", func(w http.ResponseWriter, _ *http.Request) {
		var answers []evaluation
		for _, key := range s.keys() {
			answer, _ := s.evaluate(key)
			answers = append(answers, answer)
		}
		writeJSON(w, http.StatusOK, map[string][]evaluation{"flags": answers})
	})
	return mux
}

func (s *FlagServer) keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.flags))
}

func (s *FlagServer) evaluate(key string) (answer evaluation, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch flag, found := s.flags[key]; {
	case !found:
		return evaluation{Key: key, ErrorCode: "FLAG_NOT_FOUND"}, http.StatusNotFound
	case flag.State == "DISABLED":
		return evaluation{Key: key, Reason: "DISABLED"}, http.StatusOK
	default:
		variant := flag.DefaultVariant
		return evaluation{Key: key, Value: flag.Variants[variant], Variant: variant, Reason: "STATIC"}, http.StatusOK
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has left.
}
