package contract

// Detectors is for the test that takes each away.
var Detectors = &detectors
