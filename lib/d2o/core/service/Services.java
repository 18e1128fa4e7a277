package d2o.core.service;

import d2o.loop.Closeables;
import d2o.loop.ErrorLog;
import d2o.loop.Platform;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** The services of one compiled config. They start in the order added and close in reverse. */
public final class Services implements Service {
    private final List<Service> all = new ArrayList<>();

    public <S extends Service> S add(S service) {
        all.add(service);
        return service;
    }

    /** The one service of this type, made at the first call. Only for use while the config is being compiled. */
    public <S extends Service> S shared(Class<S> type, Supplier<S> factory) {
        return all.stream().filter(type::isInstance).map(type::cast).findFirst().orElseGet(() -> add(factory.get()));
    }

    /** The services that also have another role, such as {@link StatusReporter}. */
    public <R> List<R> inRole(Class<R> role) {
        return all.stream().filter(role::isInstance).map(role::cast).toList();
    }

    /** The services that have something to show on the status page. */
    public List<StatusReporter> reporters() {
        return inRole(StatusReporter.class);
    }

    @Override
    public void check() {
        all.forEach(Service::check);
    }

    @Override
    public void start(Platform platform) {
        all.forEach(service -> service.start(platform));
    }

    @Override
    public void checkLoad(ErrorLog log) {
        all.forEach(service -> service.checkLoad(log));
    }

    @Override
    public void load(Platform platform, BooleanSupplier cancelled) {
        all.forEach(service -> service.load(platform, cancelled));
    }

    @Override
    public void activate(Platform platform) {
        all.forEach(service -> service.activate(platform));
    }

    @Override
    public void deactivate() {
        all.forEach(Service::deactivate);
    }

    @Override
    public List<String> unfinishedWork() {
        return all.stream()
                .flatMap(service -> service.unfinishedWork().stream())
                .toList();
    }

    @Override
    public boolean isBusy() {
        return all.stream().anyMatch(Service::isBusy);
    }

    @Override
    public List<Path> sources() {
        return all.stream().flatMap(service -> service.sources().stream()).toList();
    }

    @Override
    public void close() {
        Closeables.each(all.reversed(), Service::close);
    }
}
