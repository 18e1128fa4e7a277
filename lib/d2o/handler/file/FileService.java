package d2o.handler.file;

import d2o.core.service.Service;
import d2o.loop.PerLoop;

/** What all the file handlers of a config share on each loop. */
record FileService(PerLoop<StatBatch> batches, PerLoop<FileCache> caches) implements Service {
    FileService() {
        this(new PerLoop<>(StatBatch::new), new PerLoop<>(FileCache::new));
    }

    @Override
    public void close() {
        caches.forEach(FileCache::clear);
    }
}
