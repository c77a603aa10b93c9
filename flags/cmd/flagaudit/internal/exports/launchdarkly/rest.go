package launchdarkly

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

const (
	askInFull   = "request the flags with ?env=ENVIRONMENT&summary=0"
	followPages = "give the API's URL, or save every page that _links.next leads to, in order"
)

// A page is one answer of the REST list of flags.
type page struct {
	Items      []json.RawMessage `json:"items"`
	TotalCount int               `json:"totalCount"`
	Links      struct {
		Next struct {
			Href string `json:"href"`
		} `json:"next"`
	} `json:"_links"`
}

type item struct {
	Key        string `json:"key"`
	SystemKey  string `json:"_key"`
	Archived   bool   `json:"archived"`
	Variations []struct {
		Value flagvalue.Value `json:"value"`
	} `json:"variations"`
	Environments members `json:"environments"`
}

func (it item) key() string { return cmp.Or(it.Key, it.SystemKey) }

func (p project) addPages(pages []page, opts exports.Options) error {
	items, err := liveItems(pages)
	if err != nil || len(items) == 0 {
		return err
	}
	held := map[string]bool{}
	for _, it := range items {
		for name := range it.Environments {
			held[name] = true
		}
	}
	if len(held) == 0 {
		return errors.New("it holds no environment's settings: " + askInFull)
	}
	environment, err := opts.ChooseEnvironment(sortedKeys(held))
	if err != nil {
		return err
	}
	for _, it := range items {
		if err := p.addItem(it, environment); err != nil {
			return err
		}
	}
	return nil
}

// liveItems returns the flags that are not archived, if no page is missing.
func liveItems(pages []page) ([]item, error) {
	var live []item
	var total int
	seen := map[string]bool{}
	for _, pg := range pages {
		total = max(total, pg.TotalCount)
		for _, raw := range pg.Items {
			var it item
			err := decodeEntry(raw, &it)
			switch key := it.key(); {
			case key == "":
				return nil, fmt.Errorf("item %d is not a flag with a key: export the flags again", len(seen)+1)
			case err != nil:
				return nil, fmt.Errorf("flag %q: %w", key, err)
			case seen[key]:
				return nil, fmt.Errorf("flag %q occurs twice: give each page once, or export the flags again", key)
			}
			seen[it.key()] = true
			if !it.Archived {
				live = append(live, it)
			}
		}
	}
	if len(seen) < total {
		return nil, fmt.Errorf("a page is missing, as it holds %d of %d flags: %s", len(seen), total, followPages)
	}
	if pages[len(pages)-1].Links.Next.Href != "" {
		return nil, errors.New("a page is missing, as the last one links to another: " + followPages)
	}
	return live, nil
}

func (p project) addItem(it item, environment string) error {
	raw, held := it.Environments[environment]
	if !held {
		return fmt.Errorf("flag %q has no settings for environment %q: %s", it.key(), environment, askInFull)
	}
	var entry flag
	if err := decodeEntry(raw, &entry); err != nil {
		return fmt.Errorf("flag %q in environment %q: %w", it.key(), environment, err)
	}
	if entry.Archived {
		return nil
	}
	if entry.Rules == nil {
		return fmt.Errorf("flag %q is a summary, without its rules: %s", it.key(), askInFull)
	}
	entry.Variations = nil
	for _, variation := range it.Variations {
		entry.Variations = append(entry.Variations, variation.Value)
	}
	return p.add(it.key(), &entry)
}
