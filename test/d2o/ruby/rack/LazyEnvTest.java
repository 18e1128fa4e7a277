package d2o.ruby.rack;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.patch.LazyHash;
import d2o.testing.TestServer;
import java.util.StringJoiner;
import org.jruby.runtime.builtin.IRubyObject;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The entries of env are made when they are used, and no script may notice. */
public class LazyEnvTest {
    @AutoClose
    static final TestServer server = TestServer.withPaths("""
            /methods:
              mruby.handler: |
                lambda do |env|
                  differing = $uses.each_index.filter_map do |number|
                    lazy, plain = %w[lazy plain].map do |kind|
                      H2O.next.call(env.merge("SCRIPT_NAME" => "/methods", "QUERY_STRING" => "", "USE" => "#{kind} #{number}"))[2].join
                    end
                    "#{$uses[number].first}: #{lazy[0, 300]} instead of #{plain[0, 300]}" unless lazy == plain && lazy.include?(" leaves ")
                  end
                  [200, {"x-tried" => $uses.size}, [differing.join("\\n")]]
                end
              mruby.handler: |
                $VERBOSE = nil
                arguments = [[], ["PATH_INFO"], ["HTTP_A", "2"], ["absent"], [:symbol, 1], [{"HTTP_A" => "3", "new" => 4}]]
                calls = (Hash.instance_methods - Object.instance_methods + %i[dup clone inspect to_s == freeze]).product(arguments)
                $uses = calls.reject { |name, _| name == :cycle }.map do |name, given|
                  ["#{name}#{given}", ->(env) { env.public_send(name, *given.map(&:dup)) { |first, *| first.to_s[0, 4].sum.odd? } }]
                end
                $uses += ["Hash[env]", "{}.replace(env)", "{**env}", "{'a' => 1}.merge(env)", "{'a' => 1} < env", "[*env]",
                          "env.to_java.key_set.to_a", "env.each.next", "env.class", "env.each_key { env['absent'] = 1 }",
                          "(1..40).each { |n| env[n.to_s] = n }"].map { |code| [code, eval("->(env) { #{code} }")] }
                lambda do |env|
                  kind, number = env["USE"].split
                  env = {}.replace(env) if kind == "plain"
                  env["USE"] = env["h2o.unique_id"] = "the same"
                  env["HTTP_HOST"] << "!"
                  env["own"] = 1
                  result = begin
                    $uses[number.to_i].last.call(env).inspect
                  rescue StandardError => e
                    e.class.name
                  end
                  [200, {}, ["#{result} leaves #{env.inspect}".gsub(/0x\\h+/, "")]]
                end
            /lazy:
              mruby.handler: |
                lambda do |env|
                  env["PATH_INFO"]
                  env.delete("HTTP_X_USER")
                  env["own"] = env.key?("HTTP_ACCEPT")
                  [200, {}, [Java::D2oRubyRack::LazyEnvTest.keysMadeIn(env)]]
                end
            /threads:
              mruby.handler: |
                lambda do |env|
                  keys = %w[rack.input PATH_INFO HTTP_ACCEPT rack.errors REMOTE_ADDR]
                  seen = Array.new(4) { |number| Thread.new { [keys.map { env[_1] }, number == 2 && env.size].first } }.map(&:value)
                  [200, {}, [seen.transpose.all? { |values| values[0] && values.all? { _1.equal?(values[0]) } }.to_s]]
                end
            """);

    @Test
    void everyMethodOfHashGivesWhatItGivesForAPlainOne() {
        var reply = server.get(HTTP1, "/methods", "-H", "A: 1");
        assertThat(reply.body()).isEmpty();
        assertThat(Integer.parseInt(reply.header("x-tried"))).isGreaterThan(600);
    }

    @Test
    void onlyTheKeysThatAreUsedGetAnEntry() {
        assertThat(server.get(HTTP1, "/lazy").body()).isEqualTo("PATH_INFO HTTP_ACCEPT own");
    }

    /** The handler calls this. */
    public static String keysMadeIn(IRubyObject env) {
        var keys = new StringJoiner(" ");
        ((LazyHash) env).forEachUsed((key, _) -> keys.add(key.toString()));
        return keys.toString();
    }

    @Test
    void threadsThatReadItTogetherGetTheSameObjects() {
        assertThat(server.get(HTTP1, "/threads").body()).isEqualTo("true");
    }
}
