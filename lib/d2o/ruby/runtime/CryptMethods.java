package d2o.ruby.runtime;

import static org.jruby.api.Convert.asBoolean;
import static org.jruby.api.Error.argumentError;

import d2o.auth.PasswordChecker;
import d2o.auth.PasswordHashes;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.RubyStrings;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Define;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** {@code H2O::Crypt}: the password hashes that Apache's {@code htpasswd} writes. */
public final class CryptMethods {
    private CryptMethods() {}

    static void define(ThreadContext context) {
        Define.defineModule(context, "H2O")
                .defineModuleUnder(context, "Crypt")
                .defineMethods(context, CryptMethods.class);
    }

    @JRubyMethod(name = "known?", meta = true)
    public static IRubyObject isKnown(ThreadContext context, IRubyObject self, IRubyObject hash) {
        return asBoolean(context, PasswordHashes.isKnown(RubyStrings.octets(hash)));
    }

    /**
     * Waits, unless this client has lately given the same password for this hash. False for an unknown scheme. If too
     * many checks are waiting it gives the block's value, or without one raises {@code H2O::Overloaded}.
     */
    @JRubyMethod(name = "match?", meta = true)
    public static IRubyObject matches(
            ThreadContext context,
            IRubyObject self,
            IRubyObject password,
            IRubyObject hash,
            IRubyObject client,
            Block ifBusy) {
        CompletableFuture<Boolean> check;
        try {
            // Each pending check holds a Fiber, and those who have logged in need Fibers too.
            int maxPending = Math.ceilDiv(FiberPool.of(context).limit(), 2);
            check = Shared.CHECKER.check(
                    RubyStrings.octets(client), password.asString().getBytes(), RubyStrings.octets(hash), maxPending);
        } catch (RejectedExecutionException e) {
            if (ifBusy.isGiven()) return ifBusy.yieldSpecific(context);
            throw RubyErrors.overloaded(context, String.valueOf(e.getMessage()));
        }
        try {
            return asBoolean(context, Waits.awaitForClient(context, check, "the check of a password"));
        } finally {
            if (!check.isDone()) check.cancel(false);
        }
    }

    @JRubyMethod(meta = true)
    public static IRubyObject apr1(ThreadContext context, IRubyObject self, IRubyObject password, IRubyObject salt) {
        try {
            return RubyStrings.text(
                    context.runtime, PasswordHashes.apr1(password.asString().getBytes(), RubyStrings.octets(salt)));
        } catch (IllegalArgumentException e) {
            throw argumentError(context, e.getMessage());
        }
    }

    @JRubyMethod(meta = true)
    public static IRubyObject sha1(ThreadContext context, IRubyObject self, IRubyObject password) {
        return RubyStrings.text(
                context.runtime, PasswordHashes.sha1(password.asString().getBytes()));
    }

    /** One for the process, made at its first use: a login then holds on every loop, and through a reload. */
    private static final class Shared {
        static final PasswordChecker CHECKER = new PasswordChecker(
                Math.ceilDiv(Runtime.getRuntime().availableProcessors(), 2), PasswordHashes::matches);
    }
}
