package d2o.upstream;

import static java.util.stream.Collectors.toUnmodifiableSet;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.http.Failure;
import d2o.http.Request;
import java.util.List;
import java.util.Set;

/**
 * Which requests go to another backend after one has received them. A request that reached none always moves on.
 *
 * @param tries how many backends may receive one request
 * @param onError whether a connection that breaks, or a malformed response, is a reason
 * @param budgetPercent see {@link RetryBudget}
 */
record RetryPolicy(
        int tries,
        boolean onError,
        boolean onTimeout,
        Set<Integer> statuses,
        boolean nonIdempotent,
        int budgetPercent) {
    /** Also bounds the tries that reach no backend, as an upstream may have a thousand that are dead. */
    static final int MAX_TRIES = 16;

    static final RetryPolicy DEFAULT = new RetryPolicy(2, true, true, Set.of(), false, 20);
    private static final RetryPolicy OFF = new RetryPolicy(1, false, false, Set.of(), false, 0);

    static RetryPolicy parse(Node node) {
        if (!node.isMapping()) return node.flag() ? DEFAULT : OFF;
        Attributes keys = node.attributes("tries", "on", "non-idempotent", "budget");
        boolean chosen = keys.get("on").isPresent();
        List<Node> reasons = keys.get("on").map(Node::oneOrMany).orElse(List.of());
        return new RetryPolicy(
                keys.get("tries").map(value -> value.intBetween(1, MAX_TRIES)).orElse(DEFAULT.tries),
                !chosen || reasons.stream().anyMatch(reason -> reason.is("error")),
                !chosen || reasons.stream().anyMatch(reason -> reason.is("timeout")),
                reasons.stream()
                        .filter(reason -> !reason.is("error") && !reason.is("timeout"))
                        .map(RetryPolicy::status)
                        .collect(toUnmodifiableSet()),
                keys.get("non-idempotent").map(Node::flag).orElse(false),
                keys.get("budget").map(value -> value.intBetween(0, 100)).orElse(DEFAULT.budgetPercent));
    }

    /** @param sent how many backends have received it */
    boolean allows(Request request, int sent) {
        return sent < tries && (nonIdempotent || request.isIdempotent());
    }

    boolean covers(Failure failure) {
        return failure.status() == 504 ? onTimeout : onError;
    }

    boolean covers(int status) {
        return status >= 400 && statuses.contains(status);
    }

    private static int status(Node node) {
        if (!node.isScalar() || !node.text().matches("[45]\\d\\d"))
            throw node.expected("error, timeout, or a status between 400 and 599");
        return Integer.parseInt(node.text());
    }
}
