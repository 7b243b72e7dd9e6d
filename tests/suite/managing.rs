//! `file.managed` in its parts, with local templates, and with an SELinux context.

use crate::harness::{Fleet, Host, Kind, Tree};

#[test]
fn a_state_in_python_manages_a_file_step_by_step() {
    let python = "
def kept(name, source, template):
    who = dict(user='root', group='root', mode='0640', attrs=None)
    ret = {'name': name, 'changes': {}, 'result': True, 'comment': ''}
    given = dict(source=source, source_hash='', source_hash_name=None, template=template, saltenv='base', **who)
    if __opts__['test']:
        changes = __salt__['file.check_managed_changes'](name, context=None, defaults=None, **given)
        return dict(ret, changes=changes, result=__salt__['file.check_managed'](name, **given)[0])
    sfn, digest, _ = __salt__['file.get_managed'](name, context=None, defaults=None, **given)
    assert digest == __salt__['file.get_source_sum'](name, source)
    differs = __salt__['file.check_file_meta'](name, sfn, source, digest, saltenv='base', **who)
    ret = __salt__['file.manage_file'](name, sfn, ret, source, digest, saltenv='base', backup='', **who)
    assert bool(differs) == bool(ret['changes'])
    return ret
";
    let fleet = Fleet::new(1, Kind::Plain);
    let tree = fleet.tree(&[
        ("salt/_states/site.py", python),
        ("salt/motd", "{{ 6 * 7 }}\n"),
        ("salt/main.sls", "/srv/motd: {site.kept: [source: 'salt://motd', template: jinja]}"),
    ]);
    let apply = |test| tree.brine(&["--detailed-exitcode", "*", "state.apply", "main", test]);
    apply("test=True").exits(2).says("newfile");
    fleet.hosts[0].sh("test ! -e /srv/motd");
    apply("test=False").exits(2).says("New file");
    assert_eq!(fleet.hosts[0].sh("cat /srv/motd; stat -c %a /srv/motd"), "42\n640\n");
    apply("test=True").succeeds();
    apply("test=False").succeeds();
}

#[test]
fn a_template_on_the_host_is_rendered_only_where_the_host_is_the_controller() {
    let main = "/srv/raw: {file.managed: [contents: '{{ '{{' }} 6 * 7 }}']}
/srv/done: {file.managed: [source: /srv/raw, template: jinja]}";
    let host = Host::with_tree(&Tree::new(&[("salt/main.sls", main)]), Kind::Plain);
    host.call(&["state.apply", "main", "test=True"]).succeeds();
    host.call(&["state.apply", "main"]).succeeds();
    let onto_itself = ["state.single", "file.managed", "/srv/raw", "source=/srv/raw", "template=jinja"];
    host.call(&onto_itself).exits(1).says("replaced by its own result");
    assert_eq!(host.sh("cat /srv/done /srv/raw"), "42\n{{ 6 * 7 }}\n");
    let fleet = Fleet::new(1, Kind::Plain);
    fleet
        .tree(&[("salt/main.sls", main)])
        .brine(&["*", "state.apply", "main"])
        .exits(20)
        .says("must come from the tree");
}
