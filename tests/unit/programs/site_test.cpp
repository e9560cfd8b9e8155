#include "jobs.h"
#include "programs/common/site/reporter.h"
#include "programs/common/site/sandbox.h"

namespace crossjack::test {
namespace {

Report reported(const std::string& yaml) {
  Settings settings;
  settings.read_yaml("advice:\n" + yaml, "c.yaml");
  Run run = finished_run("1", hour, 8, gibibyte);
  run.name = "jupyter-{1+1}";
  run.partition = "short";
  return Reporter(settings).report(
      job_of("1", {run}, {steady_usage("1", "n1", {t0, t0 + hour}, 6, 900 * mebibyte)}));
}

std::string refusal_of(const std::string& yaml) {
  return error_of([&] { reported(yaml); });
}

sandbox::Names names_with(const std::string& name) {
  return views::JsonTree::parse(R"({"unknown": null, "name": ")" + name + "\"}", 1);
}

std::string fault_of(const std::string& expression) {
  return error_of([&] { sandbox::holds(expression, names_with(std::string(200, 'a'))); });
}

TEST(Site, SetsThresholdsLinksAndNodeSizes) {
  EXPECT_THAT(reported("").findings, IsEmpty());
  const Report report = reported(
      "  low_cpu_efficiency: 80%\n  node_cpus: {lab/short: 48, short: 2}\n  links:\n    Idle_CPUs: "
      "https://help/cpus\n    default: https://help\n");
  EXPECT_EQ(report.findings.at(0).link, "https://help/cpus");
  EXPECT_EQ(report.node_size.cpus, 48);
}

TEST(Site, MistakesAreNamedWithTheirLine) {
  EXPECT_THAT(refusal_of("  low_cpu_efficiency: 60\n"),
              HasSubstr("line 2: advice.low_cpu_efficiency must be a share"));
  EXPECT_THAT(refusal_of("  links:\n    serial: https://x\n"),
              HasSubstr("line 3: there is no rule 'serial'; did you mean 'serial-code'"));
  EXPECT_THAT(refusal_of("  links:\n    timeout: javascript:x\n"), HasSubstr("must start with https://"));
  EXPECT_THAT(refusal_of("  notes:\n  - {when: 'cpu.efficency < 1', message: x}\n"),
              HasSubstr("line 3: this note is faulty: Lua:1: there is no 'efficency'"));
  EXPECT_THAT(refusal_of("  notes:\n  - {when: 'qos = 1', message: x}\n"), HasSubstr("near '='"));
  EXPECT_THAT(refusal_of("  notes:\n  - {when: 'true', message: 'a {b'}\n"), HasSubstr("without a }"));
  EXPECT_THAT(refusal_of("  notes:\n  - {if: 'true', message: x}\n"), HasSubstr("it has 'if'"));
}

TEST(Site, AddsItsNotes) {
  const Report report = reported(R"(  notes:
  - name: notebook
    when: 'name:match("^jupyter") and partition == "short" and #nodes == 1'
    message: "{name} had {cpu.allocated} CPUs for {duration(elapsed_seconds)}, {percent(cpu.efficiency)} busy; {{GPU}} {gpu.utilization * 2}."
  - {when: gpu.utilization < 0.1, message: An unknown figure is not a low one.}
  - {when: metrics.threads_running.mean > 0, message: Nor is a missing one.}
  - {when: (function() while true do end end)() and true, message: A faulty note costs only itself.}
)");
  ASSERT_EQ(report.site_notes.size(), 1);
  EXPECT_EQ(report.site_notes[0].rule, "notebook");
  EXPECT_EQ(report.site_notes[0].message, "jupyter-{1+1} had 8 CPUs for 1h, 75% busy; {GPU} unknown.");
}

TEST(Sandbox, ReachesNothing) {
  for (const char* name :
       {"os", "io", "require", "load", "dofile", "pcall", "setmetatable", "debug", "_G", "collectgarbage"})
    EXPECT_THAT(fault_of(name), HasSubstr("there is no")) << name;
  EXPECT_THAT(fault_of("name:rep(9)"), HasSubstr("attempt to call a nil value"));
}

TEST(Sandbox, RunsOrdinaryPatterns) {
  for (const char* test : {R"x(name:find("nf-align-sample-", 1, true))x", R"x(name:match("[%w-]+_%d+_%d+"))x",
                           R"x(name:match("^nf%-(%w+)%-(%w+)%-(%d+)%-(%w+)"))x"})
    EXPECT_TRUE(sandbox::holds(test, names_with("nf-align-sample-0042-chromosome_17_22"))) << test;
  EXPECT_EQ(sandbox::text_of("0.0035", names_with("")), "0.0035");
}

TEST(Sandbox, IsBoundedInTimeAndMemory) {
  EXPECT_THAT(fault_of("(function() while not unknown do end end)()"), HasSubstr("takes too long"));
  EXPECT_THAT(fault_of("(function(s) while true do s = s .. s end end)(name)"), HasSubstr("too much memory"));
  EXPECT_THAT(fault_of("(function(f) return f(f) end)(function(f) return 1 + f(f) end)"),
              testing::AnyOf(HasSubstr("too much memory"), HasSubstr("overflow"), HasSubstr("too long")));
  EXPECT_THAT(fault_of("name:find('.-.-.-.-.-.-b')"), HasSubstr("too many repetitions"));
  EXPECT_THAT(fault_of("name:match('a*a*a*a*a*a*b', 1, true)"), HasSubstr("too many repetitions"));
}

}  // namespace
}  // namespace crossjack::test
