package lifecycle

import (
	"fmt"
	"log/slog"
	"slices"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/readyfx/readyfx/internal/watch"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// bootstrapParams are optional, since a failed provide ends all that follow it.
type bootstrapParams struct {
	fx.In
	Construction *construction `optional:"true"` // It comes first, to time the constructors of the rest.
	Specs        []*watch.Spec `group:"readyfx.declarations"`
	Modules      []moduleLine  `group:"readyfx.modules"`
	Logger       *slog.Logger  `optional:"true"`
	Orchestrator *orchestrator `optional:"true"`
	Lifecycle    fx.Lifecycle  // Asking for it makes fx run the decorator now.
	Shutdowner   fx.Shutdowner
	Graph        fx.DotGraph
}

// bootstrap runs before any invoke. It explains the mistakes that fx reports
// without a name, or not at all.
func bootstrap(p bootstrapParams) (fxevent.Logger, error) {
	if len(p.Modules) > 1 {
		slices.Sort(p.Modules)
		return nil, fmt.Errorf("lifecycle.Module is given twice, at %s and %s: keep one", p.Modules[0], p.Modules[1])
	}
	if err := watch.Clashes(p.Specs); err != nil {
		return nil, err
	}
	app := fxcompat.AppOf(p.Shutdowner)
	if err := explainTaken(p.Specs, app.Err()); err != nil {
		return nil, err
	}
	if p.Orchestrator == nil || app.Err() != nil {
		return fxevent.NopLogger, nil
	}
	p.Orchestrator.construction = p.Construction
	p.Orchestrator.registry.Recorder().Report(p.Construction.report)
	p.Orchestrator.graph = fxcompat.Parse(p.Graph).WithDecorators(app.Decorators())
	p.Orchestrator.registry.Refuse(checkDecorating(p.Specs, p.Orchestrator.graph))
	p.Orchestrator.setLogger(p.Logger)
	return fxcompat.OnNested(func(enclosing string) {
		p.Orchestrator.registry.Refuse(fmt.Errorf(
			"lifecycle.Module (%s) is nested in the fx.Module at %s, where it would miss the hooks of other modules: pass it to fx.New, or bundle it with fx.Options",
			p.Orchestrator.line, enclosing))
	}), nil
}
