package minidfs.bridge;

import java.io.IOException;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.DriverPropertyInfo;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Properties;
import java.util.ServiceLoader;
import org.apache.hadoop.conf.Configuration;

/**
 * Lets DBInputFormat and DBOutputFormat use a JDBC driver from the user's jar.
 *
 * <p>They look for it with Hadoop's class loader, which cannot see the user's. So the job names this one, which
 * passes each connection on.
 */
public final class JdbcDriver implements Driver {
  private static final String HADOOPS_SETTING = "mapreduce.jdbc.driver.class";
  private static final String OUR_SETTING = "minidfs.java.jdbc.driver";
  private static volatile Configuration current;
  private static boolean isRegistered;

  private JdbcDriver() { }

  /** For a job that is being submitted, and again in each of its tasks. */
  public static synchronized void prepare(Configuration conf) throws IOException {
    String named = conf.get(HADOOPS_SETTING);
    current = named == null ? null : conf;
    if (named == null) {
      return;
    }
    if (!named.equals(JdbcDriver.class.getName())) {
      conf.set(OUR_SETTING, named);
      conf.set(HADOOPS_SETTING, JdbcDriver.class.getName());
    }
    try {
      conf.getClassByName(conf.get(OUR_SETTING));
      if (!isRegistered) {
        DriverManager.registerDriver(new JdbcDriver());
        isRegistered = true;
      }
    } catch (ClassNotFoundException | SQLException failure) {
      throw new IOException("cannot load the job's JDBC driver", failure);
    }
  }

  /** Java looks for drivers only once in a JVM, and each task's classes are new. A driver registers as it loads. */
  public static void loadDeclared(UserLoader loader) {
    if (loader.findResource("META-INF/services/java.sql.Driver") != null) {
      ServiceLoader.load(Driver.class, loader).forEach(driver -> { });
    }
  }

  @Override
  public Connection connect(String url, Properties properties) throws SQLException {
    Configuration conf = current;
    try {
      return conf == null ? null : ((Driver) conf.getClassByName(conf.get(OUR_SETTING)).getConstructor().newInstance())
          .connect(url, properties);
    } catch (ReflectiveOperationException failure) {
      throw new SQLException("cannot make the JDBC driver: " + failure, failure);
    }
  }

  @Override
  public boolean acceptsURL(String url) {
    return current != null;
  }

  @Override
  public DriverPropertyInfo[] getPropertyInfo(String url, Properties properties) {
    return new DriverPropertyInfo[0];
  }

  @Override
  public int getMajorVersion() {
    return 1;
  }

  @Override
  public int getMinorVersion() {
    return 0;
  }

  @Override
  public boolean jdbcCompliant() {
    return false;
  }

  @Override
  public java.util.logging.Logger getParentLogger() throws SQLFeatureNotSupportedException {
    throw new SQLFeatureNotSupportedException();
  }
}
