#include "jobs.h"
#include "output/text/phrases.h"
#include "sources/carbon/carbon_series.h"

namespace crossjack::test {
namespace {

// Four CPUs, two of them busy, and 10 GiB, for two hours.
Run energy_run() {
  auto run = finished_run("7", 2 * hour, 4, 10 * gibibyte);
  run.cpu_seconds = 4 * hour;
  run.partition = "main";
  return run;
}

NodeUsage metered(double first_hours_watts, Figure second_hours_watts) {
  NodeUsage usage = steady_usage("7", "n1", {t0, t0 + 2 * hour}, 2);
  usage.meters = {"rapl"};
  for (const auto& [from, watts] :
       {std::pair(t0, Figure(first_hours_watts)), std::pair(t0 + hour, second_hours_watts)}) {
    if (!watts) continue;
    record_span(usage.tally, usage.timelines, "metered_joules", {from, from + hour}, *watts * hour);
    record_span(usage.tally, usage.timelines, "power_watts", {from, from + hour}, *watts);
  }
  return usage;
}

Report priced(const Tariff& tariff, const Run& run, const std::vector<NodeUsage>& usages = {}) {
  return report_job(job_of(run.id, {run}, usages), {}, tariff);
}

TEST(JobEnergy, FromSacctAloneIsTheModelsAndSaysSo) {
  const EnergyUse energy = priced({}, energy_run()).energy;
  EXPECT_DOUBLE_EQ(known(energy.watt_hours), (5 * (0.3 * 4 + 0.7 * 2) + 0.2 * 10) * 2);
  EXPECT_EQ(views::energy_phrase(energy), "30 Wh (estimate), about 14 g of CO2");
  EXPECT_EQ(views::energy_remark(energy),
            "Energy is from a model; CO2 at 473 g/kWh (the world average of 2024).");
  EXPECT_EQ(priced({}, energy_run()).charge.amount, std::nullopt);
}

TEST(JobEnergy, TheSitesFiguresPueAndPricesApply) {
  auto run = energy_run();
  run.gpus = 1;
  const Tariff tariff{.cpu_watts = {{"main", 99}, {"lab/main", 10}},
                      .gpu_watts = {{"main", 400}},
                      .pue = 1.5,
                      .carbon = CarbonIntensity(100.0),
                      .prices = {0.01, 2, 0.5, "EUR"}};
  const Report report = priced(tariff, run);
  EXPECT_DOUBLE_EQ(known(report.energy.gpu_watt_hours), 400 * 0.65 * 2 * 1.5);
  EXPECT_DOUBLE_EQ(known(report.energy.watt_hours), (56 + 520) * 1.5);
  EXPECT_DOUBLE_EQ(known(report.energy.co2_grams), 86.4);
  EXPECT_DOUBLE_EQ(known(report.charge.amount), 0.08 + 4 + 0.432);
}

TEST(JobEnergy, AJobThatWasChargedForItsWholeNodeGetsTheModelsEstimate) {
  const auto method = [](double cpus_of_cgroup, Figure cpus_of_node) {
    NodeUsage usage = metered(300, 300);
    record_span(usage.tally, usage.timelines, "cpus", {t0, t0 + 2 * hour}, cpus_of_cgroup);
    Job job = job_of("7", {energy_run()}, {usage});
    job.parts[0][0].node_size.cpus = cpus_of_node;
    const EnergyUse energy = report_job(job).energy;
    return fmt::format("{:.0f} {}", known(energy.watt_hours), energy.method);
  };
  EXPECT_THAT((Lines{method(128, 128), method(128, std::nullopt), method(6, 6)}), testing::Each("30 model"));
  // With two threads for each of its four cores, it was confined.
  EXPECT_THAT((Lines{method(4, 128), method(8, 64), method(8, std::nullopt), method(4, 4)}),
              testing::Each("600 meter"));
}

TEST(JobEnergy, TheModelFillsOnlyWhatTheMeterMissed) {
  const EnergyUse whole = priced({}, energy_run(), {metered(100, 300)}).energy;
  EXPECT_EQ(std::pair(whole.watt_hours, whole.method), std::pair(Figure(400), std::string("meter")));
  const EnergyUse half = priced({}, energy_run(), {metered(100, std::nullopt)}).energy;
  EXPECT_DOUBLE_EQ(known(half.watt_hours), 115);
  EXPECT_EQ(half.method, "mixed");
}

TEST(JobEnergy, AGpuInsideTheNodesMeterIsNotEstimatedOnTop) {
  auto run = energy_run();
  run.gpus = 1;
  NodeUsage usage = metered(500, 500);
  usage.meter_includes_gpus = true;
  EXPECT_EQ(priced({}, run, {usage}).energy.watt_hours, 1000);
}

TEST(JobEnergy, AnArrayAddsUpItsTasks) {
  auto other = part_of(energy_run(), "7_2");
  other.raw_id = "8";
  EXPECT_DOUBLE_EQ(known(report_job(job_of("7", {part_of(energy_run(), "7_1"), other})).energy.watt_hours),
                   60);
}

TEST(JobCo2, EachHourCountsByThePowerDrawnInIt) {
  Tariff tariff{.carbon = CarbonIntensity(country_intensity("fra"))};
  tariff.carbon.series = std::make_shared<IntensitySeries>(IntensitySeries{{t0, 400}, {t0 + hour, 100}});
  EXPECT_NEAR(known(priced(tariff, energy_run(), {metered(100, 300)}).energy.co2_grams), 40 + 30, 0.5);
  EXPECT_EQ(priced(tariff, energy_run()).energy.co2_grams_per_kwh, 250);
  tariff.carbon.series = std::make_shared<IntensitySeries>(IntensitySeries{{t0 - day, 900}, {t0, 400}});
  const EnergyUse part = priced(tariff, energy_run()).energy;
  EXPECT_DOUBLE_EQ(known(part.co2_grams_per_kwh), (400 + country_intensity("France").grams_per_kwh) / 2);
  EXPECT_EQ(part.co2_source, "by the hour, and in part France, 2024");
}

TEST(Countries, GoByNameOrCodeAndAMisspeltOneNamesTheNearest) {
  for (const char* name : {"de", "DEU", "germany"}) EXPECT_EQ(country_intensity(name).name, "Germany");
  EXPECT_EQ(country_intensity("UK").name, "United Kingdom");
  EXPECT_THAT(error_of([] { country_intensity("Norwey"); }), HasSubstr("did you mean 'Norway'"));
}

TEST(CarbonSeries, IsReadAsServicesAndSpreadsheetsWriteIt) {
  const IntensitySeries right{{1774396800, 310.5}, {1774400400, 290}};
  for (
      const char* text :
      {"time,intensity\n2026-03-25T00:00:00Z,310.5\n2026-03-25T01:00Z,290\n",
       "TIME\tCO2\r\tg/kWh\r1774396800\t310.5\r1774400400\t290\r1774404000\tN/A\rTotal\t600\r",
       "\xef\xbb\xbfGrid CO2, by the hour\r\n\r\nDate (UTC);gCO2/kWh\r\n25.03.2026 "
       "00:00;310,5\r\n;\r\n25.03.2026 01:00;290\r\n25.03.2026 02:00;\r\n",
       "Datetime (UTC),Zone,\"Carbon intensity (direct)\",Carbon intensity (Life cycle)\n2026-03-25 "
       "00:00:00,\"A, B\",1,310.5\n2026-03-25 01:00:00,A,1,290",
       R"({"history": [{"datetime": "2026-03-25T00:00:00.000Z", "carbonIntensity": 310.5}, {"datetime": "2026-03-25T02:00:00+01:00", "carbonIntensity": 290}]})",
       R"({"data": [{"from": "2026-03-25T00:00Z", "intensity": {"actual": 310.5}}, {"from": "2026-03-25T01:00Z", "intensity": {"actual": null, "forecast": 290}}]})"})
    EXPECT_EQ(parse_carbon_series(text), right) << text;
  EXPECT_EQ(parse_carbon_series(carbon_series_text(right)), right);
}

TEST(CarbonSeries, AFaultNamesItsLine) {
  for (const auto& [text, cause] : {std::pair("time,intensity\n2026-03-25,lots\n", "line 2 has no intensity"),
                                    std::pair("time,intensity\nsoon,1\n", "line 2 has 'soon'"),
                                    std::pair("time,intensity\n03/04/2026 01:00,1\n", "day or the month"),
                                    std::pair("1,2\n", "no heading"), std::pair("{]", "not JSON")})
    EXPECT_THAT(error_of([text = text] { parse_carbon_series(text); }), HasSubstr(cause));
}

}  // namespace
}  // namespace crossjack::test
