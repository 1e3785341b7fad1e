package fitcontext.client;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Supplier;

/** A token that is read at each call. While its file is gone or empty, as in a rotation, the last one stands. */
final class TokenFile implements Supplier<String> {
    private final Path file;
    private volatile String last = "";

    TokenFile(Path file) {
        this.file = file;
    }

    @Override
    public String get() {
        try {
            String token = Files.readString(file).replace("\uFEFF", ""); // Some editors write a byte order mark.
            if (!token.isBlank()) {
                last = token;
            }
        } catch (IOException error) {
            if (last.isEmpty()) {
                throw new UncheckedIOException("cannot read the token file " + file, error);
            }
        }
        return last;
    }
}
