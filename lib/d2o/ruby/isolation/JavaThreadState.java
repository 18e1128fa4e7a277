package d2o.ruby.isolation;

/** What a script can leave on the Java thread that runs it. Use it on that thread alone. */
@SuppressWarnings("ReferenceEquality") // Identity is what counts here.
public final class JavaThreadState {
    private final Thread thread = Thread.currentThread();
    private final String name = thread.getName();
    private final int priority = thread.getPriority();

    /** Also drops what the thread has inherited from the request that happened to start it. */
    public JavaThreadState() {
        reset();
    }

    /** Returns false if something may be left, so that the thread must serve no one else. */
    @SuppressWarnings("ThreadPriorityCheck") // It undoes what a script did.
    public boolean reset() {
        ClassLoader loader = JavaThreadState.class.getClassLoader();
        if (!name.equals(thread.getName())) thread.setName(name);
        if (thread.getPriority() != priority) thread.setPriority(priority);
        if (thread.getContextClassLoader() != loader) thread.setContextClassLoader(loader);
        if (thread.getUncaughtExceptionHandler() != thread.getThreadGroup()) thread.setUncaughtExceptionHandler(null);
        Thread.interrupted();
        return ThreadLocals.clear();
    }
}
