package evidence

import "slices"

// What one who copies or watches a run must know of its folder.
const (
	SealFile   = sealFile
	TrialsDir  = trialsDir
	StagingDir = stagingDir
	LayersDir  = inputsDir + "/layers"
)

// AddedFiles names the files of a trial that come after its seal.
var AddedFiles = []string{gradesFile, searchesFile}

// AllLayers lists those that the trial's sandboxes held.
func (s *Seal) AllLayers() (layers []Layer) {
	placed := slices.Clone(s.Layers)
	for _, more := range s.ServerLayers {
		placed = append(placed, more...)
	}
	for _, p := range placed {
		layers = append(layers, p.Layer)
	}
	return layers
}
