package d2o.server.connection;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import d2o.http.Octets;
import d2o.testing.Await;
import d2o.testing.Launcher;
import d2o.testing.MockBackend;
import d2o.testing.Scratch;
import d2o.testing.ServerProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** No client states its own identity, and what it does say is recorded as it said it. */
class IdentityTest {
    private static final String STRANGER = "127.0.0.2";
    private static final String PROXY = "127.0.0.3";

    private static final String[] CLAIMS = {
        "Forwarded: for=forged;proto=https;host=forged",
        "X-Forwarded-For: forged",
        "X-Forwarded-Host: forged",
        "X-Forwarded-Proto: forged",
        "X-Forwarded-Ssl: forged",
        "X-Forwarded-User: forged",
        "X-Real-IP: forged",
        "Client-IP: forged",
        "Client-Cert: forged",
        "x_forwarded_for: forged alias",
        "X.Real.IP: forged alias"
    };

    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final MockBackend BACKEND =
            MockBackend.answering("HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n");

    private static final Path LOG = FOLDER.resolve("access.log");

    @AutoClose
    private static final ServerProcess SERVER = start();

    private static ServerProcess start() {
        FOLDER.write("env.cgi", "#!/bin/sh\nprintf 'content-type: text/plain\\n\\n'\nenv\n")
                .toFile()
                .setExecutable(true);
        Path app = FOLDER.write("config.ru", """
                run(lambda do |env|
                  request = Rack::Request.new(env)
                  [200, {}, ["#{request.ip} #{request.base_url}"]]
                end)""");
        String global = "trusted-proxies: [%s]\nuser: %s".formatted(PROXY, System.getProperty("user.name"));
        return new ServerProcess(global, """
                /guarded:
                  mruby.handler: |
                    acl { allow { addr == "127.0.0.1" }; deny }
                  proxy.reverse.url: %1$s
                /backend:
                  proxy.reverse.url: %1$s
                /script:
                  mruby.handler: |
                    ->(env) { [399, { "x-fallthru-proxy-header-x-user" => "edge", "x-fallthru-proxy-header-x-role" => "" }, []] }
                  proxy.reverse.url: %1$s
                /next:
                  mruby.handler: |
                    ->(env) { H2O.next.call(env.merge("HTTP_X_USER" => "edge", "HTTP_X_FORWARDED_PROTO" => "https").except("HTTP_X_ROLE")) }
                  proxy.reverse.url: %1$s
                /request:
                  mruby.handler: |
                    lambda do |env|
                      headers = env.select { |key, _| key.start_with?("HTTP_") }.merge("HTTP_X_USER" => "edge").except("HTTP_X_ROLE")
                      http_request("%1$s", headers:).join
                    end
                /rules:
                  proxy.header.set: "x-user: edge"
                  proxy.header.unset: x-role
                  proxy.reverse.url: %1$s
                /cgi:
                  setenv: {HTTP_X_USER: edge}
                  file.custom-handler: {extension: .cgi, fastcgi.spawn: "exec %5$s/share/h2o/fastcgi-cgi"}
                  file.dir: %2$s
                /app:
                  rack.app: %3$s
                /status:
                  access-log: {path: %4$s, escape: json, format: '{"agent":"%%{user-agent}i","for":"%%{x-forwarded-for}i"}'}
                  status: ON
                """.formatted(BACKEND.url("/"), FOLDER.path(), app, LOG, Launcher.HOME))
                .whenReady();
    }

    @Test
    void noProxyIsTrustedByDefault() {
        try (var server = new ServerProcess("", """
                /:
                  mruby.handler: 'acl { allow { addr == "127.0.0.1" }; deny }'
                  redirect: /in
                """)) {
            server.whenReady();
            assertThat(server.getFrom(STRANGER, "/", "x-forwarded-for: 127.0.0.1")
                            .status())
                    .isEqualTo(403);
            assertThat(server.get("/").status()).isEqualTo(302);
        }
    }

    @Test
    void onlyATrustedProxyNamesTheClientToAnAcl() {
        String claim = "x-forwarded-for: 127.0.0.1";
        assertThat(SERVER.getFrom(STRANGER, "/guarded", claim).status()).isEqualTo(403);
        assertThat(SERVER.getFrom(PROXY, "/guarded", claim).status()).isEqualTo(204);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/backend", "/script", "/next", "/request"})
    void aStrangersClaimsReachNoBackend(String path) {
        assertThat(received(STRANGER, path, CLAIMS)).noneMatch(line -> line.contains("forged"));
    }

    @Test
    void theBackendLearnsWhatWeSee() {
        assertThat(received(STRANGER, "/backend", CLAIMS))
                .contains("x-forwarded-for: " + STRANGER, "x-forwarded-proto: http");
    }

    @Test
    void aTrustedProxysClaimsPassInTheirOwnSpellingAlone() {
        assertThat(received(PROXY, "/backend", CLAIMS))
                .contains("x-forwarded-for: forged, " + PROXY, "x-forwarded-proto: forged", "x-real-ip: forged")
                .noneMatch(line -> line.contains("alias"));
    }

    @Test
    void aScriptsClaimPasses() {
        assertThat(received(STRANGER, "/next", CLAIMS))
                .filteredOn(line -> line.startsWith("x-forwarded-proto"))
                .containsExactly("x-forwarded-proto: https");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/script", "/rules", "/next", "/request"})
    void theBackendGetsNoSpellingOfANameButOurs(String path) {
        for (String name : List.of("x_user", "X.User", "x~USER", "X-USER")) {
            assertThat(received(STRANGER, path, name + ": admin", "x-role: admin", "x_role: admin"))
                    .contains("x-user: edge")
                    .noneMatch(line -> line.contains("admin"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"/script", "/rules"})
    void removingANameRemovesItsOtherSpellings(String path) {
        assertThat(received(STRANGER, path, "x_role: admin")).noneMatch(line -> line.contains("admin"));
    }

    @Test
    void anUnderscoreThatPosesAsNothingPasses() {
        assertThat(received(STRANGER, "/rules", "api_key: 7", "content_length: 9"))
                .contains("api_key: 7")
                .doesNotContain("content_length: 9");
    }

    @Test
    void aCgiScriptGetsNeitherClaimsNorAliases() {
        String[] fields = Stream.concat(Stream.of(CLAIMS), Stream.of("x_user: forged", "X-User: forged"))
                .toArray(String[]::new);
        assertThat(SERVER.getFrom(STRANGER, "/cgi/env.cgi", fields).body())
                .contains("HTTP_X_USER=edge", "REMOTE_ADDR=" + STRANGER)
                .doesNotContain("forged");
    }

    @Test
    void aRackAppIsNotMisled() {
        String[] claims = {"x-forwarded-for: 192.0.2.1", "x-forwarded-host: shop.test", "x-forwarded-ssl: on"};
        // Rack itself would believe this peer.
        assertThat(SERVER.getFrom("127.0.0.1", "/app", claims).body()).isEqualTo("127.0.0.1 http://site");
        assertThat(SERVER.getFrom(PROXY, "/app", claims).body()).endsWith(" https://shop.test");
    }

    /** Each % stands for the byte 0xEB, which is no UTF-8 by itself. */
    @ParameterizedTest
    @CsvSource(
            quoteCharacter = '`',
            value = {"Zoë,Zoë", "\"日本\" \\ 😀,\"日本\" \\ 😀", "é Zo% é,é Zoë é", "cut %,cut ë"})
    void jsonGivesTheTextThatTheClientSent(String sent, String read) {
        String agent = "user-agent: " + Octets.of(sent).replace('%', (char) 0xeb);
        var status = JsonParser.parseString(SERVER.get("/status/json?show=requests", agent, "x-forwarded-for: claimed")
                .body());
        assertThat(status.getAsJsonObject().getAsJsonArray("requests"))
                .anyMatch(request -> request.getAsJsonObject()
                        .get("user-agent")
                        .getAsString()
                        .equals(read));
        Await.until(
                "a line with " + read,
                () -> Files.readAllLines(LOG).stream()
                        .map(line -> JsonParser.parseString(line).getAsJsonObject())
                        .anyMatch(line -> line.get("agent").getAsString().equals(read)
                                && line.get("for").getAsString().equals("claimed")));
    }

    private static List<String> received(String source, String path, String... fields) {
        assertThat(SERVER.getFrom(source, path, fields).status()).isEqualTo(204);
        return BACKEND.requests().getLast().toLowerCase(Locale.ROOT).lines().toList();
    }
}
