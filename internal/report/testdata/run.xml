<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="14" failures="1" errors="1">
  <testsuite name="guide-check" tests="2" failures="0" errors="0" skipped="2">
    <testcase classname="guide-check" name="guide vs baseline">
      <skipped message="INCONCLUSIVE">guide vs baseline: INCONCLUSIVE                             live, 4 pairs&#xA;  passed    75% -&gt; 100%    +25 points   [-53, +93]   margin 10&#xA;  tokens    390k -&gt; 300k   x0.83                     x0.77 in total&#xA;  change    AGENTS.md reached the model in 4/4 trials, and in 0/3 of the baseline&#39;s&#xA;  missing   1 trial of baseline (provider: 529 overloaded)&#xA;  stopped   1 trial of guide (timeout)&#xA;  next      too few trials to tell: about 84 more trials (23 repeats in all) should settle it, if results go on like these&#xA;  or        a fresh run of 64 trials (16 repeats), which is spared the stricter anytime rule that judges an extended run&#xA;  warning   Results are missing for 1 trial of baseline and 0 of guide. Each is counted against whichever claim is tested, which widens the interval.&#xA;  warning   The figure for tokens is unknown in 1 of 8 trials, so nothing is claimed about it.</skipped>
    </testcase>
    <testcase classname="guide-check" name="graph vs baseline">
      <skipped message="INCONCLUSIVE">graph vs baseline: INCONCLUSIVE                             live, 0 pairs&#xA;  missing   1 trial of baseline (provider: 529 overloaded)&#xA;  skipped   4 trials of graph (env_missing: GRAPH_KEY is not set)&#xA;  warning   No repeat of any task ran in both baseline and graph, so there is nothing to compare.</skipped>
    </testcase>
  </testsuite>
  <testsuite name="guide-check.baseline" tests="4" failures="1" errors="1" skipped="0">
    <testcase classname="guide-check.baseline" name="task-01 #1"></testcase>
    <testcase classname="guide-check.baseline" name="task-01 #2">
      <failure message="failed: go test ./... exited with 1">go test ./... exited with 1</failure>
    </testcase>
    <testcase classname="guide-check.baseline" name="task-02 #1">
      <error message="error: provider">529 overloaded</error>
    </testcase>
    <testcase classname="guide-check.baseline" name="task-02 #2"></testcase>
  </testsuite>
  <testsuite name="guide-check.guide" tests="4" failures="0" errors="0" skipped="0">
    <testcase classname="guide-check.guide" name="task-01 #1"></testcase>
    <testcase classname="guide-check.guide" name="task-01 #2"></testcase>
    <testcase classname="guide-check.guide" name="task-02 #1"></testcase>
    <testcase classname="guide-check.guide" name="task-02 #2"></testcase>
  </testsuite>
  <testsuite name="guide-check.graph" tests="4" failures="0" errors="0" skipped="4">
    <testcase classname="guide-check.graph" name="task-01 #1">
      <skipped message="skipped: env_missing">GRAPH_KEY is not set</skipped>
    </testcase>
    <testcase classname="guide-check.graph" name="task-01 #2">
      <skipped message="skipped: env_missing">GRAPH_KEY is not set</skipped>
    </testcase>
    <testcase classname="guide-check.graph" name="task-02 #1">
      <skipped message="skipped: env_missing">GRAPH_KEY is not set</skipped>
    </testcase>
    <testcase classname="guide-check.graph" name="task-02 #2">
      <skipped message="skipped: env_missing">GRAPH_KEY is not set</skipped>
    </testcase>
  </testsuite>
</testsuites>
