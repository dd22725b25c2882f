import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** Lets any token in as admin, and saves it in the folder `record` for a test to examine. */
public class RecordingValidator implements AuthenticateCallbackHandler {
  private record Token(
      String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
      implements OAuthBearerToken {}

  private Path folder;

  @Override
  public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> jaas) {
    folder = Path.of((String) jaas.get(0).getOptions().get("record"));
  }

  @Override
  public void handle(Callback[] callbacks) throws IOException, UnsupportedCallbackException {
    for (Callback callback : callbacks) {
      if (!(callback instanceof OAuthBearerValidatorCallback asked)) {
        throw new UnsupportedCallbackException(callback);
      }
      Path saved = Files.createTempFile(Files.createDirectories(folder), "token", ".part");
      Files.move(Files.writeString(saved, asked.tokenValue()), Path.of(saved + ".txt"));
      long now = System.currentTimeMillis();
      asked.token(new Token(asked.tokenValue(), Set.of(), now + 900_000, "admin", now));
    }
  }

  @Override
  public void close() {}
}
