package d2o.cli;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** How a run fails. That it passes is shown by our own specs. */
class SpecCommandTest {
    @AutoClose
    private final Scratch project = Scratch.create();

    private Programs.Result run() {
        return Programs.run(Launcher.command("spec").directory(project.path().toFile()));
    }

    @Test
    void runsEachSpecOnceAndPointsAtAFailure() {
        project.write("spec/deep/a_spec.rb", """
                require "minitest/autorun"
                describe "a handler" do
                  it("passes") { _(request(->(_) { [204, {}, []] }).status).must_equal 204 }
                  it("calls out") { request(->(_) { http_request("http://127.0.0.1/").join }) }
                end
                """);
        var result = run();
        assertThat(result.exitCode()).isEqualTo(1);
        assertThat(result.stdout())
                .containsOnlyOnce("2 runs, 1 assertions, 1 failures")
                .contains("a_spec.rb:4]", "http_request to http://127.0.0.1/ is not stubbed");
        assertThat(result.stderr()).isEmpty();
    }

    @Test
    void handlersHaveTheLoadPathOfTheServer() {
        project.write("lib/greeting.rb", "GREETING = 'hello'");
        project.write("spec/secret_helper.rb", "");
        project.write("a.conf", """
                listen: 0
                hosts:
                  default:
                    paths:
                      /:
                        mruby.handler: require "greeting"; ->(_) { [200, {}, [GREETING]] }
                """);
        project.write("spec/a_spec.rb", """
                describe "the load path" do
                  it("has lib") { _(request(load_config("a.conf")).body).must_equal "hello" }
                  it("has spec for specs alone") do
                    _ { load_handler { require "secret_helper" } }.must_raise LoadError
                    require "secret_helper"
                  end
                end
                """);
        assertThat(run().orFail()).contains("2 runs, 2 assertions, 0 failures");
    }

    @Test
    void failsWhenThereIsNothingToRun() {
        project.write("spec/empty_spec.rb", "");
        assertThat(run()).isEqualTo(new Programs.Result(1, "", "d2o spec: no specs in spec\n"));
    }

    @Test
    void failsWhenAFileDoesNotLoad() {
        project.write("spec/a_spec.rb", "\nrequire 'no_such_library'");
        var result = run();
        assertThat(result.exitCode()).isEqualTo(1);
        assertThat(result.stderr()).contains("a_spec.rb:2:", "cannot load such file -- no_such_library");
    }
}
