package d2o.auth;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.testing.Await;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.RejectedExecutionException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class PasswordCheckerTest {
    private static final int MAX_PENDING = 8;

    private final List<String> computed = new CopyOnWriteArrayList<>();
    private final CompletableFuture<Void> released = new CompletableFuture<>();

    /** A hash is its own password here, and the password "slow" holds the only thread. */
    private final PasswordChecker checker = new PasswordChecker(1, (bytes, hash) -> {
        String password = new String(bytes, UTF_8);
        computed.add(password);
        if (password.equals("slow")) released.join();
        return password.equals(hash);
    });

    @AfterEach
    void release() {
        released.complete(null);
    }

    @Test
    void remembersARightPasswordForItsClientAndHashAlone() {
        assertThat(List.of(check("a", "right").join(), check("a", "right").join()))
                .containsOnly(true);
        assertThat(List.of(check("a", "wrong").join(), check("a", "wrong").join()))
                .containsOnly(false);
        assertThat(check("b", "right").join()).isTrue();
        assertThat(checker.check("a", "right".getBytes(UTF_8), "changed", MAX_PENDING)
                        .join())
                .isFalse();
        assertThat(computed).containsExactly("right", "wrong", "wrong", "right", "right");
    }

    @Test
    void aFloodStopsNeitherALoggedInUserNorAnotherClientsLogin() {
        check("flooder", "right").join();
        holdTheThread();
        check("flooder", "1");
        check("flooder", "2").cancel(false);
        CompletableFuture<Boolean> last = check("flooder", "3");
        assertThatThrownBy(() -> check("flooder", "4")).isInstanceOf(RejectedExecutionException.class);
        assertThat(check("flooder", "right")).isCompletedWithValue(true);

        check("newcomer", "right");
        check("newcomer", "right");
        release();
        last.join();
        assertThat(computed).containsExactly("right", "slow", "right", "1", "3");
    }

    @Test
    void theQueueIsBoundedForAllClientsTogether() {
        holdTheThread();
        for (int i = 1; i < MAX_PENDING; i++) check("client " + i, "wrong");
        assertThatThrownBy(() -> check("another", "wrong")).isInstanceOf(RejectedExecutionException.class);
    }

    private void holdTheThread() {
        check("flooder", "slow");
        Await.until("the slow check", () -> computed.contains("slow"));
    }

    private CompletableFuture<Boolean> check(String client, String password) {
        return checker.check(client, password.getBytes(UTF_8), "right", MAX_PENDING);
    }
}
